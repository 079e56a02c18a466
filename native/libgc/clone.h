#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "freeze/marking_clone.h"
#include "libgc/state.h"

namespace forkmark::libgc {

// One mark in a forked clone, from the fork until the clone is reaped.
class Clone {
 public:
  struct Plan {
    size_t threadCount;
    // Whether a remark follows, which decides about links and finalizers.
    bool beforeRemark;
    // Whether the clone stays until it is dismissed, so that its pages remain shared.
    bool lingers;
  };

  enum class Outcome : uint32_t {
    kPending,
    kMarked,
    // It did not mark. The chores say which roots the fork did not freeze.
    kRootsNotFrozen,
    // It reached an opaque object whose edges were not recorded.
    kLacksRecord,
  };

  // The memory that the clone shares with the program.
  struct Report {
    std::atomic<uint32_t> heartbeat;
    // The program sets these two: to end the mark early, and to end the lingering after it.
    std::atomic<uint32_t> stop;
    std::atomic<uint32_t> dismissed;
    // Set once the bitmap has a bit for each object. A bit that is clear from then on stays so, for
    // any object that the program can still name.
    std::atomic<uint32_t> hasReset;
    // The three fields after this one are valid once it is no longer kPending.
    std::atomic<uint32_t> outcome;
    Findings findings;
    uint64_t markNs;
    size_t choreCount;
    // This is valid once the clone has ended.
    std::atomic<uint64_t> unsharedBytes;
  };

  // With the world stopped and the roots gathered. If the OS refuses, `failure` says so.
  Clone(State& state, const Plan& plan);
  ~Clone();
  Clone(const Clone&) = delete;
  Clone& operator=(const Clone&) = delete;

  int pid() { return marker_ ? std::max(marker_->process().pid(), 0) : 0; }
  Outcome outcome() const {
    return report_ != nullptr ? static_cast<Outcome>(report_->outcome.load()) : Outcome::kPending;
  }
  bool hasReset() const { return report_ != nullptr && report_->hasReset != 0; }
  // Sleeps until there is an outcome, or the time is up.
  void await(uint64_t timeoutNs) const;
  // Why there will never be an outcome, if so. Never blocks. Not while the world is stopped.
  std::optional<freeze::Failure> failure();

  // The rest are for a clone that has an outcome.
  const Report& report() const { return *report_; }
  std::span<const Chore> chores() const;
  void dismiss();
  // Reaps the clone if it has gone, and ends it if it has stalled.
  bool ended() { return marker_->ended(); }
  void end() { marker_->abandon(); }
  uint64_t cpuNs() { return marker_->process().cpuNs(); }

  // For the child of a fork, to which the clone is a stranger.
  void disown() {
    if (marker_) marker_->process().disown();
  }

 private:
  Outcome mark(State& state, const Plan& plan, const RecordedEdges& records, const RootSet& roots,
               std::vector<Chore>& chores);
  void linger() const;

  Report* report_ = nullptr;
  size_t mappedBytes_ = 0;
  std::optional<freeze::MarkingClone> marker_;
};

}  // namespace forkmark::libgc
