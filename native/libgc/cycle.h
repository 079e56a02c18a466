// The cycle, and the only home of its phase. Slow allocations move it along, under the Lock.
//
//   1. Capture   Stop the other threads and gather the roots. Fork, or mark in place. Restart.
//   2. Mark      In the clone. If that fails, capture again and mark in place.
//   3. Settle    Queue the finalizers that are ready, and drop the links that lie in dead objects.
//   4. Sweep     In proportion to what is allocated.
//   5. Links     If they are due to be cleared, after a mark in a clone: see link_pass.h.
//   6. Release   Reap the clone, and give spare memory back.
#pragma once

#include "libgc/link_pass.h"
#include "libgc/log.h"
#include "libgc/pacer.h"

namespace forkmark::libgc {

class Cycle {
 public:
  explicit Cycle(State& state) : state_(state) {}

  // Before an allocation of about this many bytes: bounded steps, if there are any to take.
  void assist(size_t wantedBytes);
  // After one has failed: frees all that can be freed. False if no collection is possible now.
  bool makeRoom() { return collect("exhaustion", false); }
  // A whole cycle in place, after ending the one in flight.
  bool collect(const char* trigger, bool giveAllBack);
  void startNow();

  bool isIdle() const { return phase_ == Phase::kIdle; }
  // A clone or a link pass has a bitmap of objects as they were.
  bool isMarking() const { return phase_ == Phase::kMark || linkPass_.isArmed(); }
  // A sweep is still to come, or is under way.
  bool marksAreIn() const { return phase_ == Phase::kSettle || phase_ == Phase::kSweep; }
  bool isSettling() const { return phase_ == Phase::kSettle; }
  const Pacer& pacer() const { return pacer_; }
  uint64_t totalMarkNs() const { return totalMarkNs_; }

  // For the child of a fork.
  void abandonInChild();
  // At exit. No clone is made afterwards.
  void close();

 private:
  enum class Phase { kIdle, kMark, kSettle, kSweep, kLinks, kRelease };
  class Pause;

  bool mayStop() const;
  bool isDue(size_t wantedBytes) const;
  bool mustAwaitClone(size_t wantedBytes) const;
  bool hasWork(size_t wantedBytes) const;
  void step(size_t wantedBytes);
  void startByPacer();
  bool start(const char* trigger, bool inClone);
  template <class Work>
  bool withWorldStopped(bool forClone, const Work& work);
  bool capture(bool inClone);
  void awaitMark(uint64_t waitNs);
  void acceptMarks(const Findings& findings, std::span<const Chore> chores);
  void settle(size_t count);
  void sweep(size_t bytes);
  void passLinks();
  void release(size_t keptBytes, bool wait);
  void finish(size_t keptBytes);

  State& state_;
  Pacer pacer_;
  LinkPass linkPass_{state_};
  Phase phase_ = Phase::kIdle;
  // Inside a step, whose callbacks may allocate.
  bool busy_ = false;
  bool closed_ = false;
  // The world could not be stopped; it is not tried again until then.
  uint64_t notBeforeNs_ = 0;
  uint64_t totalMarkNs_ = 0;
  uint64_t cyclesStarted_ = 0;

  CycleRecord record_;
  // Set when the cycle ends. It is logged at the end of that pause.
  std::optional<CycleRecord> ended_;
  std::optional<Clone> clone_;
  bool frozePointerFree_ = false;
  uint64_t lookedAtNs_ = 0;
  // A link pass leaves the program as much time as it takes.
  uint64_t restUntilNs_ = 0;
  std::vector<Chore> ownChores_;
  std::span<const Chore> chores_;
  // The offsets that are left to sweep, in each space.
  std::array<Extent, 2> unswept_{};
  uint32_t trimmedDownTo_ = 0;
};

}  // namespace forkmark::libgc
