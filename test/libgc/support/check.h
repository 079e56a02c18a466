// What the C tests share. A program holds several tests and runs the one that its argument names.
// programs.mjs finds the tests by the macros below.
#pragma once

#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc/gc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#define DEFINE_TEST(name, initialize)                                                              \
  static void name(void);                                                                          \
  __attribute__((constructor)) static void add_##name(void) { add_test(#name, name, initialize); } \
  static void name(void)

// Runs under Boehm and under each of forkmark's modes.
#define TEST(name) DEFINE_TEST(name, true)
// The same, with each clone held back so that enter_mark() can catch it.
#define MID_MARK_TEST(name) DEFINE_TEST(name, true)
// Like MID_MARK_TEST, but calls GC_INIT() itself.
#define EARLY_TEST(name) DEFINE_TEST(name, false)
// Runs only when a mocha test asks for it, and is judged there too.
#define SCENE(name) DEFINE_TEST(name, true)

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

// Allocates until the condition holds.
#define EVENTUALLY(condition)                                                    \
  for (int tries = 0; !(condition); tries++) {                                   \
    if (tries == 100) fail(__FILE__, __LINE__, "after 100 cycles, " #condition); \
    run_cycles(1);                                                               \
  }

// Tests use COUNT objects, since a stray word can keep any one of them alive.
enum { COUNT = 1000, MOST = COUNT * 9 / 10, MiB = 1 << 20 };

void add_test(const char* name, void (*run)(void), bool initialize);
_Noreturn void fail(const char* file, int line, const char* condition);

// Two objects that show by their contents whether either was freed and used again.
typedef struct Canary {
  struct Canary* child;
  uintptr_t id;
  uintptr_t seal;
} Canary;

Canary* canary(uintptr_t id);
bool intact(const Canary* canary, uintptr_t id);
// A canary whose finalizer adds one to `deaths`.
Canary* mortal(uintptr_t id);
void count_death(void* object, void* counter);
extern _Atomic int deaths;

void fill_with_mortals(Canary** slots);
bool all_intact(Canary* const* slots);
// Checks that the COUNT slots keep objects alive, and stop doing so when cleared.
void check_strong(Canary** slots);
// Checks that they do not keep objects alive.
void check_not_scanned(Canary** slots);

// An object whose word 1 points to COUNT slots from malloc, which its mark procedure reads.
Canary*** outside_slots(void);

bool filled_with(const void* start, int byte, size_t size);

// Allocates garbage of several sizes and kinds, and writes over it.
void churn(size_t bytes);
// Churns until that many more cycles have been counted.
void run_cycles(int count);

// Churns until a new clone is marking, and returns its id. In a mode that does not hold clones
// back, churns a little and returns 0.
pid_t enter_mark(void);
// The id of a clone that is running, or 0.
pid_t find_clone(void);
// Whether the process exists and has not ended.
bool is_running(pid_t pid);
