#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "freeze/marking_clone.h"
#include "libgc/state.h"

namespace forkmark::libgc {

using freeze::Failure;

// One mark in a forked clone, from the fork until the clone is reaped.
class Clone {
 public:
  // What the clone writes. The rest is valid once `done` is set, and its last field at the end.
  struct Report {
    std::atomic<uint32_t> heartbeat;
    // The parent sets this one, to make the clone end.
    std::atomic<uint32_t> stop;
    std::atomic<uint32_t> done;
    Findings findings;
    uint64_t markNs;
    size_t choreCount;
    std::atomic<uint64_t> unsharedBytes;
  };

  // With the world stopped and the roots gathered. If the OS refuses, `failure` says so.
  Clone(State& state, State::Marking marking);
  ~Clone();
  Clone(const Clone&) = delete;
  Clone& operator=(const Clone&) = delete;

  int pid() { return marker_ ? marker_->process().pid() : 0; }
  bool isDone() const { return report_ != nullptr && report_->done != 0; }
  // Sleeps until it is done, or the time is up.
  void await(uint64_t timeoutNs) const;
  // Why it will never be done, if so. Never blocks. Not while the world is stopped.
  std::optional<Failure> failure();
  // After it is done: reaps it if it has gone, and kills it if it has stalled.
  bool ended() { return marker_->ended(); }

  const Report& report() const { return *report_; }
  std::span<const Chore> chores() const;
  uint64_t cpuNs() { return marker_->process().cpuNs(); }

  // For the child of a fork, to which the clone is a stranger.
  void disown() { marker_->process().disown(); }

 private:
  int run(State& state, State::Marking marking);

  Report* report_ = nullptr;
  size_t mappedBytes_;
  std::optional<freeze::MarkingClone> marker_;
};

// Undoes what a fork does to the pages of these ranges, on a thread that ends when it is done.
void restorePagesSoon(const Pages& pages, bool pointerFreeToo);
// Asks that thread to end, since a fork is coming. `gone` says that it did not survive one.
void stopRestoring(bool gone = false);

// Whether a mark of the gathered roots may read the pointer-free space.
bool needsPointerFreeSpace(const State& state);

}  // namespace forkmark::libgc
