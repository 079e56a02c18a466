// The arithmetic of a virtual speed-up. It reads no clock and takes no lock, so it can be
// simulated, and shared with a forked clone that may die at any moment.
//
// Making some code s% faster is the same, relatively, as pausing every other thread for s% of the
// time that it runs. Each thread counts the delay that it has to its name:
//
//   its delay         = s% of its time in the selected code + its pauses + its credit for waiting
//   the total delay   = the largest delay that a thread has reached in the selected code
//   what it owes      = the total delay - its delay
//   its virtual time  = real time - its delay
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace forkmark::profile {

inline constexpr int32_t kNoCandidate = -1;

class DelayLedger {
 public:
  // Starts an experiment, and forgives all debts. One thread at a time may call it.
  void select(int64_t nowNs, int32_t candidate, uint32_t percent);
  // Includes stretches of selected code that are still running: others must pay as they go, or they
  // would reach a meeting point too early.
  int64_t totalNs(int64_t nowNs) const;

  // The candidate that stands for marking.
  std::atomic<int32_t> markCandidate{kNoCandidate};
  // Time that marker threads had work, summed.
  std::atomic<int64_t> markerBusyNs{0};

 private:
  friend class DelayAccount;

  struct Experiment {
    uint32_t number = 0;
    int16_t candidate = kNoCandidate;
    uint16_t percent = 0;
    int64_t shareOf(int64_t ns) const { return ns / 100 * percent; }
  };
  static_assert(std::atomic<Experiment>::is_always_lock_free);

  // While `experiment` is the current number, a thread's delay is interceptNs + s% of the time.
  struct Stretch {
    std::atomic<bool> taken{false};
    std::atomic<uint32_t> experiment{0};
    std::atomic<int64_t> interceptNs{0};
  };

  Stretch* takeStretch();

  std::atomic<Experiment> experiment_{};
  std::atomic<int64_t> baseNs_{0};
  std::atomic<int64_t> closedNs_{0};
  std::atomic<size_t> stretchCount_{0};
  std::array<Stretch, 512> stretches_;
};

// One thread's side of the ledger. It starts without debt.
class DelayAccount {
 public:
  // A thread that calls `advance` very often need not `announce` a stretch before its end.
  DelayAccount(DelayLedger& ledger, int64_t nowNs, bool announce);
  ~DelayAccount();
  DelayAccount(const DelayAccount&) = delete;
  DelayAccount& operator=(const DelayAccount&) = delete;

  // Books the time since the last call, notes what runs from now on, and returns what is owed.
  int64_t advance(int64_t nowNs, int32_t running);
  // For a pause, or as credit.
  void add(int64_t ns) { delayNs_ += ns; }

 private:
  DelayLedger& ledger_;
  DelayLedger::Stretch* stretch_;
  uint32_t experiment_;
  int64_t delayNs_;
  int64_t sinceNs_ = 0;
  bool inSelected_ = false;
};

}  // namespace forkmark::profile
