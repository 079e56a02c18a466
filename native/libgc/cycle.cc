#include "libgc/cycle.h"

#include "libgc/call_hooks.h"
#include "libgc/host.h"
#include "libgc/variables.h"
#include "libgc/world.h"
#include "os/clock.h"

namespace forkmark::libgc {
namespace {

constexpr uint64_t kLookGapNs = 1'000'000;
constexpr uint64_t kThrottleNs = 250'000;
// A sweep ends before the heap has grown by this share of itself. A faster one would fall on so few
// allocations that a server's requests would queue behind it.
constexpr size_t kSweptPerAllocated = 48;
// The allocation that one step pays for. Its sweep is about a millisecond's work.
constexpr size_t kBytesPerStep = kMiB / 2;
constexpr size_t kBytesPerWait = 64 << 10;
constexpr size_t kKeepAll = SIZE_MAX / 2;
constexpr size_t kChoresPerStep = 1024;

}  // namespace

// Times one stay in the collector.
class Cycle::Pause {
 public:
  explicit Pause(Cycle& cycle) : cycle_(cycle) { cycle.busy_ = true; }

  ~Pause() {
    const Pauses::Pause pause{startNs_, os::monotonicNs() - startNs_};
    (cycle_.ended_ ? *cycle_.ended_ : cycle_.record_).pauses.add(pause);
    if (cycle_.ended_) logCycle(*std::exchange(cycle_.ended_, std::nullopt));
    cycle_.busy_ = false;
  }

  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;

 private:
  Cycle& cycle_;
  const Undisturbed undisturbed_;
  const uint64_t startNs_ = os::monotonicNs();
};

bool Cycle::mayStop() {
  return GC_dont_gc == 0 && thisThread != nullptr && os::monotonicNs() >= notBeforeNs_ &&
         state_.threads.areResponsive();
}

void Cycle::assist(size_t wantedBytes) {
  pagers_.reapIfDone();
  if (busy_) return;
  const bool takesSteps = hasWork(wantedBytes);
  if (!takesSteps && !pagers_.shouldGrowReserves()) return;
  const Pause pause(*this);
  if (!takesSteps) return pagers_.growReserves();
  // A large object owes as many steps as small ones of its size would, up to the next capture. So
  // does what the program has allocated outside the heap.
  const size_t outsideBytes = state_.heap.outsideBytes;
  const size_t owedBytes =
      wantedBytes + outsideBytes - std::exchange(outsidePaidBytes_, outsideBytes);
  size_t paidBytes = 0;
  do {
    if (phase_ == Phase::kIdle) return startByPacer();
    paidBytes += phase_ == Phase::kMark ? kBytesPerWait : kBytesPerStep;
    step(wantedBytes);
  } while ((paidBytes < owedBytes && hasWork(wantedBytes)) || mustAwaitClone(wantedBytes));
}

// However slow the clone is to mark or to end, neither the heap nor the number of dead objects
// that wait for a finalizer grows without bound.
bool Cycle::mustAwaitClone(size_t wantedBytes) const {
  return (phase_ == Phase::kMark || phase_ == Phase::kRelease) && clone_ &&
         (pacer_.isOutrun(state_.heap, wantedBytes, 2) || pacer_.finalizersAreUrgent(state_));
}

bool Cycle::isDue(size_t wantedBytes) {
  return !settings.automaticOff && pacer_.isDue(state_, wantedBytes) && mayStop();
}

bool Cycle::hasWork(size_t wantedBytes) {
  const auto isTimeToLook = [this] { return os::monotonicNs() - lookedAtNs_ >= kLookGapNs; };
  if (mustAwaitClone(wantedBytes)) return true;
  switch (phase_) {
    case Phase::kIdle:
      // A fork would have to wait for the page fault that the populator is in.
      return isDue(wantedBytes) &&
             (!pagers_.isPopulating() || pacer_.isOutrun(state_.heap, wantedBytes));
    case Phase::kMark:
      if (!clone_) return mayStop();
      return pacer_.isOutrun(state_.heap, wantedBytes) ||
             clone_->outcome() != Clone::Outcome::kPending || isTimeToLook();
    case Phase::kRemark:
      return os::monotonicNs() >= restUntilNs_ || pacer_.isOutrun(state_.heap, wantedBytes);
    case Phase::kRelease:
      return trimmedDownTo_ != 0 || isTimeToLook();
    default:
      return true;
  }
}

void Cycle::step(size_t wantedBytes) {
  lookedAtNs_ = os::monotonicNs();
  if (settings.needsMarksInPlace != nullptr && hasProvisionalMarks())
    restartInPlace({"unsafe", settings.needsMarksInPlace});
  if (phase_ == Phase::kRemark) return remark(wantedBytes);
  if (phase_ == Phase::kRelease)
    return release(pacer_.keptBytes(state_.heap), mustAwaitClone(wantedBytes));
  if (phase_ == Phase::kMark)
    awaitMark(pacer_.isOutrun(state_.heap, wantedBytes) || mustAwaitClone(wantedBytes) ? kThrottleNs
                                                                                       : 0);
  if (phase_ == Phase::kSettle) settle(kChoresPerStep);
  if (phase_ == Phase::kSweep) sweep(std::min(wantedBytes, kBytesPerStep) * kSweptPerAllocated);
}

void Cycle::startByPacer() {
  std::optional<InPlace> inPlace = pacer_.whyInPlace(state_);
  if (!inPlace && owesMarkInPlace_) inPlace = {"unsafe", "The program forked during a sweep."};
  if (!inPlace && state_.isExiting) inPlace = {"unsafe", "The program is exiting."};
  start(settings.stress ? "stress" : "pacer", inPlace);
}

void Cycle::startNow() {
  if (phase_ != Phase::kIdle || busy_ || !mayStop()) return;
  const Pause pause(*this);
  startByPacer();
}

bool Cycle::makeRoom() {
  const InPlace why = settings.maxBytes != SIZE_MAX
                          ? InPlace{"heap-limit", "The heap has reached its maximum size."}
                          : InPlace{"requested", "The OS refuses more memory."};
  return runInPlace("exhaustion", why, false);
}

bool Cycle::collect(bool giveAllBack) {
  return runInPlace("explicit", {"requested", "The program asked for a collection."}, giveAllBack);
}

bool Cycle::runInPlace(const char* trigger, const InPlace& why, bool giveAllBack) {
  if (busy_ || GC_dont_gc != 0 || thisThread == nullptr) return false;
  const Pause pause(*this);
  // The marks of the cycle in flight would leave out what has died since its capture.
  if (!state_.marksAreFinal && phase_ != Phase::kRelease) dropMarks();
  finish(kKeepAll);
  if (ended_) logCycle(*std::exchange(ended_, std::nullopt));
  // A thread that is on a signal stack will not stay there.
  for (int tries = 0; !start(trigger, why); tries++) {
    if (tries == 100 || !state_.threads.areResponsive()) return false;
    os::sleepNs(kLookGapNs);
  }
  finish(giveAllBack ? 0 : pacer_.keptBytes(state_.heap));
  return true;
}

void Cycle::finish(size_t keptBytes) {
  if (phase_ == Phase::kSettle) settle(SIZE_MAX);
  if (phase_ == Phase::kSweep) sweep(SIZE_MAX / 2);
  while (phase_ == Phase::kRelease) release(keptBytes, true);
}

bool Cycle::start(const char* trigger, const std::optional<InPlace>& inPlace) {
  // Pauses that belong to no cycle, as of one that was abandoned, count for the next automatic one.
  const Pauses earlier = std::exchange(record_, {}).pauses;
  if (std::string_view(trigger) != "explicit") record_.pauses = earlier;
  record_.number = cyclesStarted_ + 1;
  record_.trigger = trigger;
  record_.startedAtNs = os::monotonicNs();
  record_.faultsBefore = processFaults();
  pagers_.askToEnd();
  if (!(inPlace ? markInPlace(*inPlace) : captureForClone())) return false;
  cyclesStarted_++;
  return true;
}

// If `whileStopped` decides what is dead, it puts the objects to be finalized into `ready`.
bool Cycle::stopWorld(const std::function<void()>& whileStopped,
                      const std::vector<Address>* ready) {
  const auto bury = [&] {
    if (ready != nullptr) state_.bury(*ready);
  };
  if (stopTheWorld(state_, whileStopped, bury)) return true;
  notBeforeNs_ = os::monotonicNs() + kLookGapNs;
  return false;
}

bool Cycle::captureForClone() {
  const uint64_t startNs = os::monotonicNs();
  if (const char* hazard = host::whyNoChildren()) return markInPlace({"unsafe", hazard});
  hookCallsOfNewFiles();
  const bool remarks = pacer_.wantsRemark(state_);
  if (remarks && !remark_.written().prepare())
    return markInPlace({"links", "The OS does not tell which pages are written."});
  record_.markThreads = pacer_.wantsParallelMark(state_) ? host::markerCount(true) : 1;
  const auto fork = [&] {
    pacer_.captured(state_);
    if (remarks) remark_.arm();
    clone_.emplace(state_, Clone::Plan{record_.markThreads, remarks,
                                       remarks && remark_.written().goesBySharing()});
    if (remarks) remark_.written().afterFork();
    state_.heap.isFrozen = true;
    record_.captureNs += os::monotonicNs() - startNs;
    if (settings.stress) verifier_.emplace(state_, !remarks);
    phase_ = Phase::kMark;
    announceMarkEnd();
  };
  if (!stopWorld(fork, nullptr)) return false;
  pacer_.forked(record_.captureNs);
  record_.clonePid = clone_->pid();
  return true;
}

bool Cycle::markInPlace(InPlace why) {
  const uint64_t startNs = os::monotonicNs();
  record_.inPlace = why;
  record_.markThreads = pacer_.wantsParallelMark(state_) ? host::markerCount(false) : 1;
  Findings findings{};
  std::vector<Address> ready;
  const auto mark = [&] {
    const uint64_t capturedNs = os::monotonicNs();
    const uint64_t cpuBeforeNs = processCpuNs();
    record_.captureNs += capturedNs - startNs;
    pacer_.captured(state_);
    state_.marksAreFinal = true;
    Marker marker(state_.heap, nullptr, [] {});
    marker.reset(state_.roots.gathered());
    marker.markFrom(state_.roots.gathered(), record_.markThreads);
    state_.markForFinalizers(marker);
    announceMarkEnd();
    findings = state_.condemn(marker, ready);
    record_.markNs = os::monotonicNs() - capturedNs;
    record_.markCpuNs = processCpuNs() - cpuBeforeNs;
  };
  if (!stopWorld(mark, &ready)) return false;
  owesMarkInPlace_ = false;
  acceptMarks(findings);
  return true;
}

void Cycle::awaitMark(uint64_t waitNs) {
  using Outcome = Clone::Outcome;
  if (clone_ && waitNs > 0) {
    const uint64_t startNs = os::monotonicNs();
    clone_->await(waitNs);
    record_.waitNs += os::monotonicNs() - startNs;
  }
  if (clone_ && clone_->outcome() == Outcome::kPending) {
    record_.fallback = clone_->failure();
    if (!record_.fallback) return;
    pacer_.cloneFailed();
    restartInPlace({"failed", "The clone has failed."});
  } else if (clone_ && clone_->outcome() == Outcome::kMarked) {
    record_.markNs = clone_->report().markNs;
    chores_ = clone_->chores();
    state_.queuesForClone = !state_.finalizersAreWatched();
    state_.marksAreFinal = !remark_.isArmed();
    if (state_.marksAreFinal) state_.finalizedOpaque.clear();
    if (verifier_) verifier_->check(chores_);
    verifier_.reset();
    return acceptMarks(clone_->report().findings);
  } else if (clone_ && clone_->outcome() == Outcome::kRootsNotFrozen) {
    for (const Chore& chore : clone_->chores()) state_.perform(chore);
    restartInPlace({"unsafe", "Some roots lie in memory that a fork does not freeze."});
    // The next capture copies those roots, so it can fork all the same.
    if (mayStop() && captureForClone() && clone_) record_.inPlace.reset();
    return;
  } else if (clone_) {
    pacer_.cloneFailed();
    restartInPlace({"unsafe", "An object with a mark procedure has outlived its finalizer."});
  }
  if (record_.inPlace && mayStop()) markInPlace(*record_.inPlace);
}

void Cycle::acceptMarks(const Findings& findings) {
  const bool inClone = !record_.inPlace;
  pacer_.marked(findings, record_.markNs, inClone, !inClone || remark_.isArmed());
  totalMarkNs_ += record_.markNs;
  record_.liveBytes = findings.liveBytes;
  record_.markedAtNs = os::monotonicNs();
  sampleMemory(record_);
  phase_ = Phase::kSettle;
}

bool Cycle::hasProvisionalMarks() const {
  return clone_ && !state_.marksAreFinal && phase_ != Phase::kRelease;
}

void Cycle::dropMarks() {
  const bool mayHaveMarked = clone_.has_value();
  chores_ = {};
  clone_.reset();
  state_.heap.isFrozen = false;
  verifier_.reset();
  remark_.disarm();
  if (mayHaveMarked) state_.heap.pages.clearUnreached();
  freeWaiting(SIZE_MAX);
  phase_ = Phase::kIdle;
}

// The mark in place comes at the next step at which the world may be stopped.
void Cycle::restartInPlace(const InPlace& why) {
  dropMarks();
  record_.inPlace = why;
  phase_ = Phase::kMark;
}

// A clone that has yet to reach the object might never do so, and the sweep would then free
// whatever had taken the slot. A remark might still scan the object.
void Cycle::free(Address object) {
  const bool mustWait = phase_ == Phase::kMark
                            ? clone_ && (!clone_->hasReset() || state_.heap.isUnreached(object))
                            : remark_.holdsObjects();
  mustWait ? waitingFrees_.push_back(object) : state_.heap.free(object);
}

void Cycle::freeWaiting(size_t count) {
  for (; count > 0 && !waitingFrees_.empty(); count--, waitingFrees_.pop_back()) {
    const Address object = waitingFrees_.back();
    if (state_.heap.isAllocated(object)) state_.heap.free(object);
  }
  if (waitingFrees_.empty()) waitingFrees_ = std::vector<Address>();
}

void Cycle::settle(size_t count) {
  freeWaiting(count);
  if (!waitingFrees_.empty()) return;
  const std::span<const Chore> now = chores_.first(std::min(count, chores_.size()));
  for (const Chore& chore : now) state_.perform(chore);
  chores_ = chores_.subspan(now.size());
  if (!chores_.empty()) return;
  if (remark_.isArmed() && !state_.marksAreFinal) {
    phase_ = Phase::kRemark;
    return;
  }
  if (remark_.isArmed() && count != SIZE_MAX && remark_.written().stopSome()) return;
  phase_ = Phase::kSweep;
  remark_.disarm();
  for (const auto space : {Pages::kScanned, Pages::kPointerFree}) {
    unswept_[space] = state_.heap.pages.chunksInUse(space);
    std::ranges::reverse(unswept_[space]);
  }
}

void Cycle::remark(size_t wantedBytes) {
  const uint64_t startNs = os::monotonicNs();
  const bool isReady = remark_.step();
  const uint64_t steppedNs = os::monotonicNs();
  // Sharing allows only one round, so the program must write little during it.
  restUntilNs_ = steppedNs + (steppedNs - startNs) / (clone_->hasSuccessor() ? 4 : 1);
  if (!isReady) return;
  if (!mayStop()) {
    // The program has allocated so much under GC_disable that these marks are of little use.
    if (pacer_.isOutrun(state_.heap, wantedBytes, 2)) dropMarks();
    freeWaiting(kChoresPerStep);
    restUntilNs_ += kLookGapNs;
    return;
  }
  if (remark_.written().goesBySharing() && !clone_->hasSuccessor() &&
      host::whyNoChildren() == nullptr &&
      remark_.startRoundBySharing([this] { return clone_->forkSuccessor(state_.heap.pages); })) {
    return;
  }
  // The pause must not run the mark procedure of an object that the program has freed.
  freeWaiting(SIZE_MAX);
  std::vector<Address> ready;
  if (!stopWorld([&] { record_.liveBytes += remark_.finish(ready).liveBytes; }, &ready)) return;
  record_.remarkPauseNs = os::monotonicNs() - steppedNs;
  record_.watch = remark_.written().goesBySharing() ? "sharing" : "userfaultfd";
  clone_->dismiss();
  phase_ = Phase::kSettle;
}

// It sweeps both spaces, since the next allocation may be in either.
void Cycle::sweep(size_t bytes) {
  const uint64_t startNs = os::monotonicNs();
  const size_t sweptBefore = state_.heap.sweptBytes;
  for (std::vector<Extent>& runs : unswept_) {
    for (size_t left = os::roundUp(bytes, kPageBytes); left > 0 && !runs.empty();) {
      Extent& run = runs.back();
      const size_t piece = std::min(run.bytes(), left);
      run.begin = std::min(state_.heap.sweep({run.begin, run.begin + piece}), run.end);
      left -= piece;
      if (run.bytes() == 0) runs.pop_back();
    }
  }
  record_.freedBytes += state_.heap.sweptBytes - sweptBefore;
  record_.sweepNs += os::monotonicNs() - startNs;
  if (!unswept_[0].empty() || !unswept_[1].empty()) return;
  state_.marksAreFinal = false;
  trimmedDownTo_ = UINT32_MAX;
  trimsInPart_ = false;
  phase_ = Phase::kRelease;
}

// Shorter runs go back only if much is spare, since that splits the huge pages around them.
void Cycle::release(size_t keptBytes, bool wait) {
  Pages& pages = state_.heap.pages;
  const size_t floorBytes = keptBytes == 0 ? 0 : std::max(settings.expandedBytes, 16 * kMiB);
  const auto exceeds = [&](size_t times) {
    return pages.heldBytes() / times > std::max(pages.usedBytes() + keptBytes, floorBytes);
  };
  if (trimmedDownTo_ != 0) {
    trimmedDownTo_ = exceeds(1) ? pages.trimBelow(trimmedDownTo_, trimsInPart_) : 0;
    if (trimmedDownTo_ == 0 && !std::exchange(trimsInPart_, true) &&
        exceeds(keptBytes == 0 ? 1 : 2))
      trimmedDownTo_ = UINT32_MAX;
    if (trimmedDownTo_ != 0) return;
  }
  if (clone_) {
    if (!clone_->ended()) {
      if (wait) os::sleepNs(kThrottleNs);
      return;
    }
    record_.markCpuNs = clone_->cpuNs();
    record_.cloneBytes = clone_->report().unsharedBytes;
    clone_.reset();
    state_.heap.isFrozen = false;
    if (keptBytes != kKeepAll) pagers_.restoreHeap();
  }
  record_.heapBytes = pages.heldBytes();
  ended_ = std::exchange(record_, {});
  phase_ = Phase::kIdle;
}

void Cycle::endChildren() {
  const Undisturbed undisturbed;
  endPager();
  if (hasProvisionalMarks())
    restartInPlace({"unsafe", "The program made a call that no clone may outlast."});
  if (clone_) clone_->end();
}

// What the cycle would have freed, the child's next one finds again.
void Cycle::abandonInChild() {
  if (clone_) clone_->disown();
  pagers_.disown();
  remark_.written().disown();
  state_.heap.pages.unshare();
  // A capture would run the mark procedures of dead objects whose fields are already swept.
  owesMarkInPlace_ |= std::exchange(state_.marksAreFinal, false) && state_.heap.kinds.anyOpaque();
  dropMarks();
  record_ = {};
}

void Cycle::close() {
  state_.isExiting = true;
  if (busy_) return;
  const Undisturbed undisturbed;
  endPager();
  // A mark that has ended is logged, with the clone's memory. Its marks are cleared first, since no
  // remark will follow to make them safe.
  const bool isLogged = settings.logPath != nullptr || settings.printsStats;
  if (isLogged && hasProvisionalMarks() && clone_->outcome() == Clone::Outcome::kMarked) {
    if (phase_ == Phase::kMark) awaitMark(0);
    clone_->dismiss();
    remark_.disarm();
    chores_ = {};
    state_.heap.pages.clearUnreached();
    phase_ = Phase::kSettle;
  }
  if (isLogged && phase_ != Phase::kMark) finish(kKeepAll);
  if (ended_) logCycle(*std::exchange(ended_, std::nullopt));
  if (hasProvisionalMarks() || phase_ == Phase::kMark) dropMarks();
  if (clone_) clone_->end();
  logExit(std::exchange(record_, {}).pauses);
}

}  // namespace forkmark::libgc
