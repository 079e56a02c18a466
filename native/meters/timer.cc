// Preloaded to time the system's own Boehm collector, in the lines that libgc.so.1 logs. It only
// listens, and does nothing in a process that has no libgc.
#include <dlfcn.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <ctime>

#include "meters/log_line.h"

namespace forkmark::boehm {
namespace {

// Boehm's GC_EventType.
enum class Event : int {  // NOLINT(performance-enum-size)
  kStart = 0,
  kMarkStart = 1,
  kMarkEnd = 2,
  kReclaimStart = 3,
  kReclaimEnd = 4,
  kEnd = 5,
  kBeforeStoppingWorld = 6,
  kAfterStartingWorld = 9,
};
using Listener = void (*)(Event);

struct Collection {
  bool open = false;
  bool asked_for = false;
  // In Boehm's incremental mode, most collections announce neither their start nor their end.
  bool partial = false;
  long long started_us = 0;
  long long mark_started_us = 0;
  long long marked_us = 0;
  long long mark_cpu_us = 0;
  long long sweep_us = 0;
  long faults = 0;
};

// Boehm holds its lock during every event, which guards these.
Collection current;
int cycles = 0;
long long longest_abandoned_us = 0;
long long total_abandoned_us = 0;

std::atomic<bool> attached = false;
std::atomic<Listener> programs_listener = nullptr;
size_t (*heap_bytes)() = nullptr;
// The next collection on this thread is one that the program asked for.
thread_local bool asking = false;

long long Microseconds(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000LL + now.tv_nsec / 1000;
}

long Faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

// Null without a libgc. One that a plug-in brought in is outside the global scope.
template <typename Function>
Function* Real(const char* name) {
  void* found = dlsym(RTLD_NEXT, name);
  if (found == nullptr) {
    void* library = dlopen("libgc.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library != nullptr) found = dlsym(library, name);
    dlerror();
  }
  return reinterpret_cast<Function*>(found);
}

void Begin(long long now_us, bool partial) {
  current = {.open = true,
             .asked_for = asking,
             .partial = partial,
             .started_us = now_us,
             .faults = Faults()};
  // The finalizers that run before GC_gcollect returns may bring on a collection of their own.
  asking = false;
}

void Abandon(long long now_us) {
  current.open = false;
  if (current.asked_for) return;
  longest_abandoned_us = std::max(longest_abandoned_us, now_us - current.started_us);
  total_abandoned_us += now_us - current.started_us;
}

void Finish(long long now_us) {
  current.open = false;
  const long long pause_us = now_us - current.started_us;
  LogLine(
      "{\"event\":\"cycle\",\"pid\":%d,\"number\":%d,\"collector\":\"boehm\",\"trigger\":\"%s\","
      "\"fallback\":null,\"liveBytes\":null,\"freedBytes\":null,"
      "\"startedAtMs\":%llde-3,\"markedAtMs\":%llde-3,\"endedAtMs\":%llde-3,"
      "\"prepareMs\":0,\"captureMs\":0,\"markMs\":%llde-3,\"markCpuMs\":%llde-3,"
      "\"sweepMs\":%llde-3,\"waitMs\":0,\"longestPauseMs\":%llde-3,\"totalPauseMs\":%llde-3,"
      "\"faults\":%ld,\"copiedBytes\":0,\"peakMemoryBytes\":%lld,\"heapBytes\":%zu,"
      "\"inPlace\":true,\"clonePid\":null,%s\"pauses\":[[%llde-3,%llde-3]]}\n",
      getpid(), ++cycles, current.asked_for ? "explicit" : "pacer", current.started_us,
      current.marked_us, now_us, current.marked_us - current.mark_started_us, current.mark_cpu_us,
      current.sweep_us, pause_us, pause_us, Faults() - current.faults, StatusBytes("VmRSS:"),
      heap_bytes(), current.partial ? "\"incremental\":true," : "", current.started_us, pause_us);
}

void Time(Event event) {
  const long long now_us = Microseconds(CLOCK_MONOTONIC);
  if (event == Event::kStart) Begin(now_us, false);
  if (event == Event::kBeforeStoppingWorld && !current.open) Begin(now_us, true);
  if (!current.open) return;
  switch (event) {
    case Event::kMarkStart:
      current.mark_started_us = now_us;
      current.mark_cpu_us = Microseconds(CLOCK_PROCESS_CPUTIME_ID);
      break;
    case Event::kMarkEnd:
      current.marked_us = now_us;
      current.mark_cpu_us = Microseconds(CLOCK_PROCESS_CPUTIME_ID) - current.mark_cpu_us;
      break;
    case Event::kAfterStartingWorld:
      if (current.marked_us == 0) Abandon(now_us);
      break;
    case Event::kReclaimStart:
      current.sweep_us = now_us;
      break;
    case Event::kReclaimEnd:
      current.sweep_us = now_us - current.sweep_us;
      if (current.partial) Finish(now_us);
      break;
    case Event::kEnd:
      Finish(now_us);
      break;
    default:
      break;
  }
}

void OnEvent(Event event) {
  const int saved_errno = errno;
  Time(event);
  errno = saved_errno;
  if (const Listener listener = programs_listener) listener(event);
}

// Runs at load time, and again at each call below, for a libgc that is loaded later.
[[gnu::constructor]] void Attach() {
  if (attached) return;
  LogPath();
  auto* listen = Real<void(Listener)>("GC_set_on_collection_event");
  if (listen == nullptr || attached.exchange(true)) return;
  heap_bytes = Real<size_t()>("GC_get_heap_size");
  LogLine("{\"event\":\"start\",\"pid\":%d,\"collector\":\"boehm\",\"atMs\":%llde-3}\n", getpid(),
          Microseconds(CLOCK_MONOTONIC));
  listen(OnEvent);
}

[[gnu::destructor]] void LogExit() {
  if (!attached) return;
  LogLine(
      "{\"event\":\"exit\",\"pid\":%d,\"atMs\":%llde-3,\"longestPauseMs\":%llde-3,"
      "\"totalPauseMs\":%llde-3}\n",
      getpid(), Microseconds(CLOCK_MONOTONIC), longest_abandoned_us, total_abandoned_us);
}

template <typename Result, typename... Arguments>
Result Forward(const char* name, Arguments... arguments) {
  Attach();
  auto* real = Real<Result(Arguments...)>(name);
  return real == nullptr ? Result() : real(arguments...);
}

struct Asking {
  Asking() { asking = true; }
  ~Asking() { asking = false; }
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void GC_init() { Forward<void>("GC_init"); }

void GC_gcollect() {
  const Asking scope;
  Forward<void>("GC_gcollect");
}

void GC_gcollect_and_unmap() {
  const Asking scope;
  Forward<void>("GC_gcollect_and_unmap");
}

int GC_try_to_collect(int (*should_stop)()) {
  const Asking scope;
  return Forward<int>("GC_try_to_collect", should_stop);
}

// Boehm has room for one listener, so the program's own is called from ours.
void GC_set_on_collection_event(void* listener) {
  Attach();
  programs_listener = reinterpret_cast<Listener>(listener);
}

void* GC_get_on_collection_event() { return reinterpret_cast<void*>(programs_listener.load()); }
}
#pragma GCC visibility pop

}  // namespace forkmark::boehm
