// Node 20 gives these threads no names, and their number is an option. The pool is known by how it
// idles: all on one condition variable, which is in allocated memory, whereas libuv's is static.
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <memory>
#include <mutex>
#include <span>
#include <stdexcept>

#include "os/clock.h"
#include "os/faults.h"
#include "os/proc_files.h"
#include "snapshot/node_exports.h"
#include "snapshot/os/v8_threads.h"

namespace forkmark::os {
namespace {

constexpr uint64_t kMostWaitNs = 3'000'000;
constexpr uint64_t kRetryNs = 200'000;

struct Threads {
  uintptr_t condition = 0;
  std::vector<int> pool;
  // Every thread that is older than the pool, the main one apart.
  std::vector<int> timers;
};

Wait waitOfThread(int tid) {
  return waitOf("/proc/self/task/" + std::to_string(tid)).value_or(Wait{.isBlocked = true});
}

// glibc's waiters on one condition variable are spread over two adjacent words.
uintptr_t conditionOf(const Wait& wait) {
  return wait.isForSignal ? wait.futex & ~uintptr_t{7} : 0;
}

bool isIdle(const Wait& wait) { return wait.isBlocked && (wait.futex == 0 || wait.isForSignal); }

bool isAllocated(uintptr_t address) {
  Dl_info image{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel names addresses in text
  return address != 0 && dladdr(reinterpret_cast<void*>(address), &image) == 0;
}

// The oldest that threads share, or else the oldest: the pool may have one thread.
uintptr_t poolCondition(std::span<const Wait> waits) {
  uintptr_t oldest = 0;
  for (const Wait& wait : waits) {
    const uintptr_t condition = conditionOf(wait);
    if (!isAllocated(condition)) continue;
    if (std::ranges::count(waits, condition, conditionOf) > 1) return condition;
    if (oldest == 0) oldest = condition;
  }
  return oldest;
}

struct Memo {
  std::mutex lock;
  std::optional<Threads> known;
};

Memo& memo() {
  static Memo kept;
  return kept;
}

// A member that is busy looks like any other thread, so only a pool between idle neighbours is
// sure to be whole. That one is remembered: Node never changes it.
std::optional<Threads> findThreads(bool impatient) {
  const std::lock_guard guard(memo().lock);
  std::optional<Threads>& known = memo().known;
  if (known) return known;

  std::vector<int> ids = threadIds();
  std::erase_if(ids, [](int id) { return id == getpid() || id == static_cast<int>(threadId()); });
  std::vector<Wait> waits(ids.size());
  std::ranges::transform(ids, waits.begin(), waitOfThread);
  Threads found{.condition = poolCondition(waits), .pool = {}, .timers = {}};
  if (found.condition == 0) return std::nullopt;

  size_t end = waits.size();
  while (conditionOf(waits[end - 1]) != found.condition) end--;
  for (size_t i = 0; i < end; i++) {
    if (!isIdle(waits[i])) return std::nullopt;
    (conditionOf(waits[i]) == found.condition ? found.pool : found.timers).push_back(ids[i]);
  }
  if (end == waits.size() || isIdle(waits[end])) known = found;
  return known || impatient ? std::optional(found) : std::nullopt;
}

uint64_t cpuNsOf(std::span<const int> threads) {
  uint64_t total = 0;
  for (const int tid : threads) {
    // The kernel's encoding of a thread's CPU clock; the C library offers it only for a pthread_t.
    const auto clock = static_cast<clockid_t>((~static_cast<unsigned>(tid) << 3) | 6);
    timespec time{};
    clock_gettime(clock, &time);
    total += static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
  }
  return total;
}

// The threads are looked at one by one; clocks that stood still make that one instant.
std::optional<IdleSpell> idleNow(const Threads& threads) {
  const uint64_t poolNs = cpuNsOf(threads.pool);
  const uint64_t timersNs = cpuNsOf(threads.timers);
  const auto isParked = [&](int tid) {
    return conditionOf(waitOfThread(tid)) == threads.condition;
  };
  if (!std::ranges::all_of(threads.pool, isParked) ||
      !std::ranges::all_of(threads.timers, isIdle, waitOfThread) ||
      cpuNsOf(threads.pool) != poolNs || cpuNsOf(threads.timers) != timersNs) {
    return std::nullopt;
  }
  return IdleSpell(threads.condition, threads.timers, timersNs);
}

// Node's WorkerThreadsTaskRunner begins with the queue on which the pool waits. make_shared has put
// it after a header of two words, whose first points two words into a table with a known name.
void* runnerAround(uintptr_t condition) {
  static const auto* const table = static_cast<void**>(capture::firstExportOf(
      {"_ZTVSt23_Sp_counted_ptr_inplaceIN4node23WorkerThreadsTaskRunnerESaIvELN9__gnu_"
       "cxx12_Lock_policyE2EE",
       "_ZTVSt23_Sp_counted_ptr_inplaceIN4node23WorkerThreadsTaskRunnerESaIS1_ELN9__"
       "gnu_cxx12_Lock_policyE2EE"}));
  constexpr int kMostWordsBack = 24;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel names addresses in text
  auto* word = reinterpret_cast<void**>(condition);
  for (int i = 0; table != nullptr && i < kMostWordsBack; i++, word--) {
    if (*word == static_cast<const void*>(table + 2)) return static_cast<void*>(word + 2);
  }
  return nullptr;
}

}  // namespace

V8PoolSeed::V8PoolSeed(const IdleSpell& idle) : runner_(runnerAround(idle.condition())) {
  // The older one ignores the last argument.
  static void* const constructor =
      capture::firstExportOf({"_ZN4node23WorkerThreadsTaskRunnerC1EiNS_21PlatformDebugLogLevelE",
                              "_ZN4node23WorkerThreadsTaskRunnerC1Ei"});
  if (constructor == nullptr || runner_ == nullptr) {
    throw std::runtime_error("this build of Node does not export its pool of threads");
  }
  construct_ = reinterpret_cast<decltype(construct_)>(constructor);
}

// Over the old one, whose queue was empty and whose threads are gone.
void V8PoolSeed::start() const {
  std::construct_at(&memo());
  construct_(runner_, 1, 0);
}

bool IdleSpell::mayHaveEnded() const { return cpuNsOf(timers_) != cpuNs_; }

std::optional<IdleSpell> awaitIdleV8Threads(bool impatient) {
  if (!waitOf("/proc/thread-self")) {
    throw std::runtime_error(
        "/proc/thread-self/syscall cannot be read, as happens after process.setuid() and in some "
        "sandboxes");
  }
  if (injectedFault("v8ThreadsBusy") != 0) return std::nullopt;
  const uint64_t deadlineNs = monotonicNs() + kMostWaitNs;
  for (;; sleepNs(kRetryNs)) {
    const auto threads = findThreads(impatient);
    if (auto idle = threads ? idleNow(*threads) : std::nullopt) return idle;
    if (monotonicNs() > deadlineNs) return std::nullopt;
  }
}

}  // namespace forkmark::os
