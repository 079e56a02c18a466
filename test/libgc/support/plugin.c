// A library for tests to open, with initialized data, zeroed data and calls that get hooks.
#include <unistd.h>

#include "check.h"

Canary* initialized_slots[COUNT] = {(Canary*)1};
Canary* zeroed_slots[COUNT];

void run_scene_from_plugin(const char* name) { execl("/proc/self/exe", "hosts", name, NULL); }

// Opened with RTLD_DEEPBIND, the library calls this in place of the C library's function.
int setns(int first, int second) { return first + second; }
int add_by_setns(int first, int second) { return setns(first, second); }
