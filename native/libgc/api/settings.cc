// The exported calls that set and get: callbacks, limits, hints and statistics.
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "libgc/collector.h"
#include "libgc/host.h"

using namespace forkmark::libgc;

#define FORKMARK_ACCESSORS(name, place)                                       \
  FORKMARK_API void GC_set_##name(decltype(place) value) { (place) = value; } \
  FORKMARK_API decltype(place) GC_get_##name() { return place; }

// A hint for Boehm's own algorithms, which is kept and has no effect.
#define FORKMARK_HINT(name, Type, initial) \
  namespace {                              \
  constinit Type name##Hint = initial;     \
  }                                        \
  FORKMARK_ACCESSORS(name, name##Hint)

#define FORKMARK_HINT_VARIABLE(name, Type, initial) \
  extern "C" {                                      \
  FORKMARK_EXPORT Type GC_##name = initial;         \
  }                                                 \
  FORKMARK_ACCESSORS(name, GC_##name)

FORKMARK_ACCESSORS(finalize_on_demand, GC_finalize_on_demand)
FORKMARK_ACCESSORS(finalizer_notifier, GC_finalizer_notifier)
FORKMARK_ACCESSORS(free_space_divisor, GC_free_space_divisor)
FORKMARK_ACCESSORS(no_dls, GC_no_dls)
FORKMARK_ACCESSORS(oom_fn, GC_oom_fn)
FORKMARK_ACCESSORS(on_heap_resize, GC_on_heap_resize)
FORKMARK_ACCESSORS(push_other_roots, GC_push_other_roots)
FORKMARK_ACCESSORS(abort_func, GC_on_abort)
FORKMARK_ACCESSORS(start_callback, settings.onStart)
FORKMARK_ACCESSORS(on_collection_event, settings.onEvent)
FORKMARK_ACCESSORS(on_thread_event, settings.onThreadEvent)
FORKMARK_ACCESSORS(await_finalize_proc, settings.onFinalizerQueued)
FORKMARK_ACCESSORS(sp_corrector, settings.correctStackTop)
FORKMARK_ACCESSORS(warn_proc, settings.onWarning)
FORKMARK_ACCESSORS(disable_automatic_collection, settings.automaticOff)
FORKMARK_ACCESSORS(pages_executable, settings.executable)

// What a finalizer can reach is always kept, whatever java_finalization says.
FORKMARK_HINT_VARIABLE(java_finalization, int, 1)
FORKMARK_HINT_VARIABLE(dont_expand, int, 0)
FORKMARK_HINT_VARIABLE(dont_precollect, int, 0)
FORKMARK_HINT_VARIABLE(full_freq, int, 19)
FORKMARK_HINT_VARIABLE(max_retries, uintptr_t, 0)
FORKMARK_HINT_VARIABLE(non_gc_bytes, uintptr_t, 0)
FORKMARK_HINT_VARIABLE(time_limit, unsigned long, 999999)

namespace {
struct TimeLimit {
  unsigned long ms;
  unsigned long ns;
};
using StopFunction = int (*)();
}  // namespace

FORKMARK_HINT(allocd_bytes_per_finalizer, uintptr_t, 10000)
FORKMARK_HINT(force_unmap_on_gcollect, int, 0)
FORKMARK_HINT(manual_vdb_allowed, int, 0)
FORKMARK_HINT(max_prior_attempts, int, 1)
FORKMARK_HINT(min_bytes_allocd, size_t, 1)
FORKMARK_HINT(rate, int, 10)
FORKMARK_HINT(stop_func, StopFunction, [] { return 0; })

extern "C" {
FORKMARK_EXPORT int GC_use_entire_heap = 0;
FORKMARK_EXPORT size_t GC_debug_header_size = 0;
}

FORKMARK_API void GC_set_log_fd(int file) { settings.statsFd = file; }
FORKMARK_API void GC_set_markers_count(unsigned count) {
  settings.markers = std::min<size_t>(count, kMostMarkers);
}
FORKMARK_API int GC_get_parallel() { return GC_parallel; }

// The marking threads live only during a mark, so there is nothing to start.
FORKMARK_API void GC_start_mark_threads() {
  const Locked gc;
  const Undisturbed undisturbed;
  settings.expectsThreads = true;
  GC_parallel = static_cast<int>(host::markerCount(false)) - 1;
}

// What the program holds outside the heap counts towards the next cycle.
FORKMARK_API void GC_incr_bytes_allocd(size_t bytes) { Locked()->heap.outsideBytes += bytes; }
FORKMARK_API void GC_incr_bytes_freed(size_t bytes) { Locked()->heap.outsideFreedBytes += bytes; }

// With -1 the program calls the next three itself, and with 0 nobody does.
FORKMARK_API void GC_set_handle_fork(int mode) { settings.handlesForks = mode > 0; }
FORKMARK_API void GC_atfork_prepare() {
  const Locked gc;
  Lock::acquire();
}
FORKMARK_API void GC_atfork_parent() { Lock::release(); }
FORKMARK_API void GC_atfork_child() { afterForkInChild(); }

// There is no incremental mode, and no memory is unmapped and still counted.
FORKMARK_API void GC_enable_incremental() {}
FORKMARK_API size_t GC_get_unmapped_bytes() { return 0; }
FORKMARK_ALIAS(GC_set_thr_restart_signal, GC_enable_incremental);
FORKMARK_ALIAS(GC_set_time_limit_tv, GC_enable_incremental);
FORKMARK_ALIAS(GC_start_performance_measurement, GC_enable_incremental);
FORKMARK_ALIAS(GC_register_describe_type_fn, GC_enable_incremental);
FORKMARK_ALIAS(GC_ignore_warn_proc, GC_enable_incremental);
FORKMARK_ALIAS(GC_is_incremental_mode, GC_get_unmapped_bytes);
FORKMARK_ALIAS(GC_incremental_protection_needs, GC_get_unmapped_bytes);
FORKMARK_ALIAS(GC_get_find_leak, GC_get_unmapped_bytes);

FORKMARK_API TimeLimit GC_get_time_limit_tv() { return {GC_time_limit, 0}; }
FORKMARK_API void* GC_clear_stack(void* argument) { return argument; }
// This is the release of Boehm whose interface the library has.
FORKMARK_API unsigned GC_get_version() { return 8 << 16 | 2 << 8 | 12; }
FORKMARK_API uintptr_t GC_get_gc_no() { return GC_gc_no; }
FORKMARK_API int GC_get_all_interior_pointers() { return GC_all_interior_pointers; }

FORKMARK_API void GC_set_all_interior_pointers(int on) {
  GC_all_interior_pointers = on != 0 ? 1 : 0;
  padBytes = GC_all_interior_pointers;
}

FORKMARK_API void GC_set_find_leak(int on) {
  if (on != 0) fail("GC_set_find_leak is not supported");
}

FORKMARK_API void GC_register_has_static_roots_callback(
    decltype(settings.hasStaticRoots) callback) {
  settings.hasStaticRoots = callback;
}
FORKMARK_API void GC_set_max_heap_size(size_t bytes) {
  settings.maxBytes = bytes == 0 ? SIZE_MAX : bytes;
}

// These take no lock, since programs call them from callbacks and from signal handlers.
FORKMARK_API size_t GC_get_heap_size() {
  return instance == nullptr ? 0
                             : std::max(instance->heap.pages.heldBytes(), settings.expandedBytes);
}
FORKMARK_API size_t GC_get_memory_use() {
  return instance == nullptr ? 0 : instance->heap.pages.usedBytes();
}
FORKMARK_API size_t GC_get_free_bytes() { return GC_get_heap_size() - GC_get_memory_use(); }
FORKMARK_API size_t GC_get_total_bytes() {
  return instance == nullptr ? 0 : instance->heap.claimedBytes;
}
FORKMARK_API size_t GC_get_bytes_since_gc() {
  return instance == nullptr ? 0 : instance->cycle.pacer().bytesSinceCapture(instance->heap);
}
FORKMARK_API size_t GC_get_expl_freed_bytes_since_gc() {
  return instance == nullptr ? 0 : instance->cycle.pacer().freedSinceCapture(instance->heap);
}
FORKMARK_API unsigned long GC_get_full_gc_total_time() {
  return instance == nullptr ? 0 : instance->cycle.totalMarkNs() / 1'000'000;
}
FORKMARK_ALIAS(GC_get_obtained_from_os_bytes, GC_get_heap_size);

FORKMARK_API int GC_expand_hp(size_t bytes) {
  const Locked gc;
  const size_t wanted = plus(GC_get_heap_size(), bytes);
  if (wanted > std::min(settings.maxBytes, gc->heap.pages.spaceBytes())) return 0;
  settings.expandedBytes = wanted;
  return 1;
}

FORKMARK_API void GC_get_heap_usage_safe(size_t* heap, size_t* free, size_t* unmapped,
                                         size_t* sinceCollection, size_t* total) {
  const Lock lock;
  if (heap != nullptr) *heap = GC_get_heap_size();
  if (free != nullptr) *free = GC_get_free_bytes();
  if (unmapped != nullptr) *unmapped = 0;
  if (sinceCollection != nullptr) *sinceCollection = GC_get_bytes_since_gc();
  if (total != nullptr) *total = GC_get_total_bytes();
}

// The fields are in the order of Boehm's GC_prof_stats_s. One that this release lacks reads as all
// ones.
FORKMARK_API size_t GC_get_prof_stats(void* into, size_t bytes) {
  const Locked gc;
  const size_t recentlySwept = gc->cycle.pacer().sweptSinceCapture(gc->heap);
  const std::array<size_t, 12> fields{GC_get_heap_size(),
                                      GC_get_free_bytes(),
                                      0,
                                      GC_get_bytes_since_gc(),
                                      GC_get_total_bytes() - GC_get_bytes_since_gc(),
                                      GC_non_gc_bytes,
                                      GC_gc_no,
                                      static_cast<size_t>(GC_parallel),
                                      recentlySwept,
                                      gc->heap.sweptBytes - recentlySwept,
                                      GC_get_expl_freed_bytes_since_gc(),
                                      GC_get_heap_size()};
  std::memset(into, 0xff, bytes);
  std::memcpy(into, fields.data(), std::min(bytes, sizeof fields));
  return std::min(bytes, sizeof fields);
}
FORKMARK_ALIAS(GC_get_prof_stats_unsafe, GC_get_prof_stats);

FORKMARK_API void GC_dump() {
  dprintf(STDOUT_FILENO,
          "forkmark's libgc: %zu cycles; a heap of %zu bytes, of which %zu are free\n",
          static_cast<size_t>(GC_gc_no), GC_get_heap_size(), GC_get_free_bytes());
}
FORKMARK_ALIAS(GC_dump_named, GC_dump);

FORKMARK_API void GC_abort_on_oom() {
  dprintf(STDERR_FILENO, "forkmark's libgc: out of memory\n");
  std::exit(1);
}

#define FORKMARK_PRINTER(name, descriptor)          \
  FORKMARK_API void name(const char* format, ...) { \
    va_list arguments;                              \
    va_start(arguments, format);                    \
    vdprintf(descriptor, format, arguments);        \
    va_end(arguments);                              \
  }

FORKMARK_PRINTER(GC_printf, STDOUT_FILENO)
FORKMARK_PRINTER(GC_err_printf, STDERR_FILENO)
FORKMARK_ALIAS(GC_log_printf, GC_err_printf);
