// Hands work from busy marking threads to idle ones. Usable in a forked clone: no library locks.
#pragma once

#include <algorithm>

#include "mark/spin_guard.h"
#include "os/threads.h"

namespace forkmark::mark {

// The mark is complete when the pool is empty and no thread is busy. The leader starts out busy.
class WorkPool {
 public:
  enum class Outcome { kTaken, kNothingYet, kAllIdle };

  explicit WorkPool(uint32_t threadCount) : threadCount_(threadCount) {}

  template <class Tracer>
  void offer(Tracer& tracer) {
    if (busy_.load(kRelaxed) == threadCount_ || !tracer.canGiveAway()) return;
    {
      const SpinGuard guard(locked_);
      if (count_ > 0) return;
      count_ = tracer.giveAway(refs_.data(), refs_.size());
    }
    announce();
  }

  // For an idle thread, which is busy again if it took work. Waits a little for some.
  template <class Tracer>
  Outcome take(Tracer& tracer, bool waitWhenAllIdle) {
    const uint32_t seen = changes_;
    {
      const SpinGuard guard(locked_);
      if (count_ > 0) {
        tracer.take(refs_.data(), count_);
        count_ = 0;
        busy_++;
        return Outcome::kTaken;
      }
      if (busy_ == 0 && !waitWhenAllIdle) return Outcome::kAllIdle;
    }
    if (!closed()) os::waitOnWord(changes_, seen, 20'000'000);
    return Outcome::kNothingYet;
  }

  void becomeBusy() { busy_++; }
  void becomeIdle() {
    if (--busy_ == 0) announce();
  }

  void close() {
    closed_ = true;
    announce();
  }
  bool closed() const { return closed_; }

 private:
  void announce() {
    if (threadCount_ == 1) return;
    changes_++;
    os::wakeWord(changes_);
  }

  const uint32_t threadCount_;
  std::atomic<bool> locked_{false};
  std::atomic<bool> closed_{false};
  Word busy_{1};
  Word changes_{0};
  size_t count_ = 0;
  std::array<uint32_t, 1024> refs_{};
};

}  // namespace forkmark::mark
