// The threads that Node runs V8's background tasks on: a pool, and a timer thread that feeds it
// delayed tasks. Linux only.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace forkmark::os {

// An instant at which all of them were idle, so that no task was running or queued.
class IdleSpell {
 public:
  IdleSpell(uintptr_t condition, std::vector<int> timers, uint64_t cpuNs)
      : condition_(condition), timers_(std::move(timers)), cpuNs_(cpuNs) {}

  // The word on which the pool waits.
  uintptr_t condition() const { return condition_; }

  // Whether a task of the calling thread's isolate can have started since. That thread has posted
  // none, so it would be a delayed one. What the pool does for other isolates does not count.
  bool mayHaveEnded() const;

 private:
  uintptr_t condition_;
  std::vector<int> timers_;
  uint64_t cpuNs_;
};

// Waits a few milliseconds at most. Throws the reason if the threads cannot be watched.
// A thread just younger than the pool may be a member that has yet to be seen idle; `impatient`
// takes it for a Worker instead.
std::optional<IdleSpell> awaitIdleV8Threads(bool impatient);

// Gives a clone a pool of its own. Without one nothing is optimised or compiled in the background.
class V8PoolSeed {
 public:
  // In the parent. Throws the reason if this build of Node hides its pool.
  explicit V8PoolSeed(const IdleSpell& idle);
  // In the clone.
  void start() const;

 private:
  void* runner_;
  void (*construct_)(void* runner, int threads, int logLevel) = nullptr;
};

}  // namespace forkmark::os
