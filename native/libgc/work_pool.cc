#include "libgc/work_pool.h"

#include <sched.h>

#include "os/threads.h"

namespace forkmark::libgc {
namespace {

constexpr uint64_t kNapNs = 10'000'000;

}  // namespace

// The C library's mutex uses no atomic instruction in a program that it thinks has one thread.
void WorkPool::lock() {
  for (int tries = 1; isLocked_.exchange(true, std::memory_order_acquire); tries++) {
    if (tries % 64 == 0) sched_yield();
  }
}

void WorkPool::unlockAndWake() {
  const bool anyWaits = waitingThreads_ > 0;
  news_++;
  unlock();
  if (anyWaits) os::wakeWord(news_);
}

void WorkPool::addHelper() {
  lock();
  busyThreads_++;
  unlock();
}

void WorkPool::removeHelper() {
  lock();
  busyThreads_--;
  unlock();
}

void WorkPool::donate(MarkStack& from) {
  if (from.depth() < 2) return;
  lock();
  from.moveTo(shared_, from.depth() / 2);
  isWanted_ = false;
  unlockAndWake();
}

void WorkPool::handToLeader(const Work& work) {
  lock();
  forLeader_.push(work);
  forLeader_.depth() == 1 ? unlockAndWake() : unlock();
}

bool WorkPool::take(MarkStack& into, void (*tick)()) {
  lock();
  busyThreads_--;
  while (true) {
    MarkStack& from = tick != nullptr && forLeader_.depth() > 0 ? forLeader_ : shared_;
    if (from.depth() > 0) {
      from.moveTo(into, (from.depth() + waitingThreads_) / (waitingThreads_ + 1));
      busyThreads_++;
      unlock();
      return true;
    }
    if (busyThreads_ == 0 && forLeader_.depth() == 0) {
      unlockAndWake();
      return false;
    }
    const uint32_t seen = news_;
    isWanted_ = true;
    waitingThreads_++;
    unlock();
    os::waitOnWord(news_, seen, kNapNs);
    if (tick != nullptr) tick();
    lock();
    waitingThreads_--;
  }
}

}  // namespace forkmark::libgc
