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
    // The program sets this to end the mark early.
    std::atomic<uint32_t> stop;
    // How many of the lingering processes may end: first the marker, and then its successor.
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
  // Forks a successor, which marks nothing and only lingers, so that every page is shared afresh.
  // The marker is then dismissed. With the world stopped. False if the OS refuses.
  bool forkSuccessor(const Pages& pages);
  bool hasSuccessor() const { return successor_.has_value(); }
  void dismiss() { dismiss(2); }
  // Reaps the processes that have gone, and ends one that has stalled. True if none is left.
  bool ended() { return marker_->ended() && (!successor_ || successor_->ended()); }
  void end();
  uint64_t cpuNs() {
    return marker_->process().cpuNs() + (successor_ ? successor_->process().cpuNs() : 0);
  }

  // For the child of a fork, to which the clone is a stranger.
  void disown() {
    if (marker_) marker_->process().disown();
    if (successor_) successor_->process().disown();
  }

 private:
  Outcome mark(State& state, const Plan& plan, const RecordedEdges& records, const RootSet& roots,
               std::vector<Chore>& chores);
  void fork(std::optional<freeze::MarkingClone>& process, const Pages& pages, size_t threadCount,
            const std::function<int()>& body);
  void linger(uint32_t turn) const;
  int reportMemory() const;
  void dismiss(uint32_t count);

  Report* report_ = nullptr;
  size_t mappedBytes_ = 0;
  std::optional<freeze::MarkingClone> marker_;
  std::optional<freeze::MarkingClone> successor_;
};

}  // namespace forkmark::libgc
