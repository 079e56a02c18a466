// The interface's variables that the collector heeds. A program may write them directly, and may
// hold their only copy (a copy relocation), so they are read afresh each time.
#pragma once

#include "libgc/base.h"

extern "C" {
extern FORKMARK_EXPORT int GC_all_interior_pointers;
extern FORKMARK_EXPORT int GC_dont_gc;
extern FORKMARK_EXPORT int GC_finalize_on_demand;
extern FORKMARK_EXPORT int GC_find_leak;
extern FORKMARK_EXPORT int GC_no_dls;
extern FORKMARK_EXPORT int GC_parallel;
extern FORKMARK_EXPORT uintptr_t GC_free_space_divisor;
extern FORKMARK_EXPORT uintptr_t GC_gc_no;
extern FORKMARK_EXPORT char* GC_stackbottom;
extern FORKMARK_EXPORT void* GC_least_plausible_heap_addr;
extern FORKMARK_EXPORT void* GC_greatest_plausible_heap_addr;
extern FORKMARK_EXPORT void (*GC_finalizer_notifier)();
extern FORKMARK_EXPORT void (*GC_push_other_roots)();
extern FORKMARK_EXPORT void (*GC_on_abort)(const char*);
extern FORKMARK_EXPORT void (*GC_on_heap_resize)(uintptr_t);
extern FORKMARK_EXPORT void* (*GC_oom_fn)(size_t);
}

namespace forkmark::libgc {

// These have the numbers that Boehm's GC_EventType gives them.
enum class Event {
  kStart,
  kMarkStart,
  kMarkEnd,
  kReclaimStart,
  kReclaimEnd,
  kEnd,
  kBeforeStop,
  kAfterStop,
  kBeforeRestart,
  kAfterRestart,
  kThreadSuspended,
  kThreadRestarted,
};

void warnOnStandardError(char* format, Address number);

// What the program sets through calls, and the environment.
struct Settings {
  bool forks = true;
  bool stress = false;
  // Whether every fork of the program takes the Lock, by an atfork handler.
  bool handlesForks = true;
  // Whether even a mark that is cheap runs in a clone, and on every marking thread.
  bool alwaysClones = false;
  // Whether the program has asked which finalizers are ready. It may then reveal a hidden pointer
  // whenever none is, so an object can be found ready only while the world is stopped.
  bool watchesFinalizers = false;
  // Why every mark of this program must be in place, or null.
  const char* needsMarksInPlace = nullptr;
  // Whether the program has asked for marking threads, and so expects to see threads.
  bool expectsThreads = false;
  // The number of marking threads, or 0 to go by the cores.
  size_t markers = 0;
  int automaticOff = 0;
  int executable = 0;
  int suspendSignal = 0;
  // No cycle starts until the heap has grown to this.
  size_t expandedBytes = 0;
  size_t maxBytes = SIZE_MAX;
  const char* logPath = nullptr;
  // GC_PRINT_STATS, and the descriptor that its lines go to.
  bool printsStats = false;
  int statsFd = 2;
  void (*onStart)() = nullptr;
  void (*onEvent)(Event) = nullptr;
  void (*onThreadEvent)(Event, void* thread) = nullptr;
  void (*onFinalizerQueued)(void* object) = nullptr;
  void (*correctStackTop)(void** top, void* thread) = nullptr;
  void (*onWarning)(char*, Address) = warnOnStandardError;
  int (*hasStaticRoots)(const char*, void*, size_t) = nullptr;
};

inline constinit Settings settings;

inline constexpr size_t kMostMarkers = 16;

// Ends the program if a value makes no sense.
void readEnvironment();

}  // namespace forkmark::libgc
