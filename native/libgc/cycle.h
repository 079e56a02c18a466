// The cycle, and the only home of its phase. Slow allocations move it along, under the Lock.
//
//   1. Capture   Stop the other threads and gather the roots. Fork, or mark in place. Restart.
//   2. Mark      In the clone. If that fails, capture again and mark in place.
//   3. Settle    Do the clone's chores, and the frees that had to wait for it.
//   4. Remark    If links are due to be cleared, or finalizers are watched: see remark.h. Then
//                Settle comes again, and ends the write watch in steps.
//   5. Sweep     In proportion to what is allocated.
//   6. Release   Give spare memory back, reap the clone, and start the pager.
//
// Until the marks are final, a cycle can start again in place with nothing lost but time.
#pragma once

#include "libgc/clone.h"
#include "libgc/pacer.h"
#include "libgc/pagers.h"
#include "libgc/remark.h"
#include "libgc/verifier.h"

namespace forkmark::libgc {

// A call that may stop the world must come through `enterCollector`.
class Cycle {
 public:
  explicit Cycle(State& state) : state_(state) {}

  // Before an allocation of about this many bytes: takes bounded steps, if there are any to take.
  void assist(size_t wantedBytes);
  // After an allocation has failed: frees all that can be freed. False if that is impossible now.
  bool makeRoom();
  // Runs a whole cycle in place for the program, after ending the one in flight.
  bool collect(bool giveAllBack);
  void startNow();
  // Frees an object for the program, now or as soon as no marker depends on it.
  void free(Address object);

  const Pacer& pacer() const { return pacer_; }
  uint64_t totalMarkNs() const { return totalMarkNs_; }

  // Ending the pager, or the pager and the clone, never stops the world.
  void endPager() { pagers_.end(); }
  void endChildren();
  // For the child of a fork.
  void abandonInChild();
  // At exit. No clone is made afterwards.
  void close();

 private:
  enum class Phase { kIdle, kMark, kSettle, kRemark, kSweep, kRelease };
  class Pause;

  bool mayStop();
  bool isDue(size_t wantedBytes);
  bool mustAwaitClone(size_t wantedBytes) const;
  bool hasWork(size_t wantedBytes);
  void step(size_t wantedBytes);
  void startByPacer();
  bool runInPlace(const char* trigger, const InPlace& why, bool giveAllBack);
  bool start(const char* trigger, const std::optional<InPlace>& inPlace);
  bool stopWorld(const std::function<void()>& whileStopped, const std::vector<Address>* ready);
  bool captureForClone();
  bool markInPlace(InPlace why);
  void awaitMark(uint64_t waitNs);
  void acceptMarks(const Findings& findings);
  bool hasProvisionalMarks() const;
  void dropMarks();
  void restartInPlace(const InPlace& why);
  void freeWaiting(size_t count);
  void settle(size_t count);
  void remark(size_t wantedBytes);
  void sweep(size_t bytes);
  void release(size_t keptBytes, bool wait);
  void finish(size_t keptBytes);

  State& state_;
  Pacer pacer_;
  Remark remark_{state_};
  Pagers pagers_{state_};
  Phase phase_ = Phase::kIdle;
  // Set during a step, whose callbacks may allocate.
  bool busy_ = false;
  // After a failed stop, the next is not tried before this instant.
  uint64_t notBeforeNs_ = 0;
  uint64_t totalMarkNs_ = 0;
  uint64_t cyclesStarted_ = 0;

  CycleRecord record_;
  // Set when the cycle ends. It is logged at the end of that pause.
  std::optional<CycleRecord> ended_;
  // In the phase kMark there is no clone if the cycle is waiting to start again in place.
  std::optional<Clone> clone_;
  std::optional<Verifier> verifier_;
  // Set if the next cycle must not fork.
  bool owesMarkInPlace_ = false;
  size_t outsidePaidBytes_ = 0;
  uint64_t lookedAtNs_ = 0;
  // A remark leaves the program as much time between its steps as they take.
  uint64_t restUntilNs_ = 0;
  std::span<const Chore> chores_;
  std::vector<Address> waitingFrees_;
  // For each space, the runs of offsets that are left to sweep. The next one comes last.
  std::array<std::vector<Extent>, 2> unswept_;
  // The page under which there may be more to give back, or 0.
  uint32_t trimmedDownTo_ = 0;
  // Whether the whole chunks have been given back, and now it is the turn of shorter runs.
  bool trimsInPart_ = false;
};

}  // namespace forkmark::libgc
