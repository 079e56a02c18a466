// A library for roots.c to open, with initialized and with zeroed data.
#include "check.h"

Canary* initialized_slots[COUNT] = {(Canary*)1};
Canary* zeroed_slots[COUNT];
