#pragma once

#include "mark/job.h"
#include "os/clock.h"

namespace forkmark::mark {

// Holds a lock between marking threads. A forked clone can use it, unlike a library's lock.
struct SpinGuard {
  explicit SpinGuard(std::atomic<bool>& flag) : locked(flag) {
    while (locked.exchange(true, std::memory_order_acquire)) {
      // A waiter spins first, since a sleep lasts far longer than a running thread holds a lock.
      for (int spins = 0; locked.load(kRelaxed); spins++) {
        if (spins > 10'000) os::sleepNs(1000);
      }
    }
  }
  ~SpinGuard() { locked.store(false, std::memory_order_release); }
  std::atomic<bool>& locked;
};

}  // namespace forkmark::mark
