// A library for tests to open, with initialized data, zeroed data and a call of exec.
#include <unistd.h>

#include "check.h"

Canary* initialized_slots[COUNT] = {(Canary*)1};
Canary* zeroed_slots[COUNT];

void run_scene_from_plugin(const char* name) { execl("/proc/self/exe", "hosts", name, NULL); }
