#include "libgc/cycle.h"

#include <cerrno>

#include "libgc/variables.h"
#include "os/clock.h"

namespace forkmark::libgc {
namespace {

constexpr uint64_t kLookGapNs = 1'000'000;
constexpr uint64_t kThrottleNs = 250'000;
// A sweep ends before the heap has grown by this share of itself.
constexpr size_t kSweptPerAllocated = 128;
// The allocation that one step pays for. Its sweep is about a millisecond's work.
constexpr size_t kBytesPerStep = kMiB / 2;
constexpr size_t kBytesPerWait = 64 << 10;
constexpr size_t kKeepAll = SIZE_MAX / 2;
constexpr size_t kChoresPerStep = 1024;

void tell(Event event) {
  if (settings.onEvent != nullptr) settings.onEvent(event);
}

}  // namespace

// Times one stay in the collector, and keeps it from showing in errno or being cancelled.
class Cycle::Pause {
 public:
  explicit Pause(Cycle& cycle) : cycle_(cycle) {
    cycle.busy_ = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelState_);
  }

  ~Pause() {
    const Pauses::Pause pause{startNs_, os::monotonicNs() - startNs_};
    (cycle_.ended_ ? *cycle_.ended_ : cycle_.record_).pauses.add(pause);
    if (cycle_.ended_) logCycle(*std::exchange(cycle_.ended_, std::nullopt));
    pthread_setcancelstate(cancelState_, nullptr);
    cycle_.busy_ = false;
    errno = errno_;
  }

  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;

 private:
  Cycle& cycle_;
  const uint64_t startNs_ = os::monotonicNs();
  const int errno_ = errno;
  int cancelState_ = 0;
};

bool Cycle::mayStop() const {
  return GC_dont_gc == 0 && thisThread != nullptr && os::monotonicNs() >= notBeforeNs_;
}

void Cycle::assist(size_t wantedBytes) {
  if (busy_ || !hasWork(wantedBytes)) return;
  const Pause pause(*this);
  // A large object owes as many steps as small ones of its size would, up to the next capture.
  size_t paidBytes = 0;
  do {
    if (phase_ == Phase::kIdle) return startByPacer();
    paidBytes += phase_ == Phase::kMark ? kBytesPerWait : kBytesPerStep;
    step(wantedBytes);
  } while ((paidBytes < wantedBytes && hasWork(wantedBytes)) || mustAwaitClone(wantedBytes));
}

// However slow the clone is to mark or to end, the heap stays bounded.
bool Cycle::mustAwaitClone(size_t wantedBytes) const {
  return (phase_ == Phase::kMark || phase_ == Phase::kRelease) && clone_ &&
         pacer_.isOutrun(state_.heap, wantedBytes, 2);
}

bool Cycle::isDue(size_t wantedBytes) const {
  return !settings.automaticOff && pacer_.isDue(state_, wantedBytes) && mayStop();
}

bool Cycle::hasWork(size_t wantedBytes) const {
  const auto isTimeToLook = [this] { return os::monotonicNs() - lookedAtNs_ >= kLookGapNs; };
  switch (phase_) {
    case Phase::kIdle:
      return isDue(wantedBytes);
    case Phase::kMark:
      return pacer_.isOutrun(state_.heap, wantedBytes) || (clone_ && clone_->isDone()) ||
             isTimeToLook();
    case Phase::kLinks:
      return mayStop() &&
             (os::monotonicNs() >= restUntilNs_ || pacer_.isOutrun(state_.heap, wantedBytes));
    case Phase::kRelease:
      return trimmedDownTo_ != 0 || isTimeToLook();
    default:
      return true;
  }
}

void Cycle::step(size_t wantedBytes) {
  lookedAtNs_ = os::monotonicNs();
  if (phase_ == Phase::kLinks) return passLinks();
  // Memory that is about to be taken again is not worth giving back.
  if (phase_ == Phase::kRelease)
    return release(isDue(wantedBytes) ? kKeepAll : pacer_.keptBytes(), mustAwaitClone(wantedBytes));
  if (phase_ == Phase::kMark)
    awaitMark(pacer_.isOutrun(state_.heap, wantedBytes) ? kThrottleNs : 0);
  if (phase_ == Phase::kSettle) settle(kChoresPerStep);
  if (phase_ == Phase::kSweep) sweep(std::min(wantedBytes, kBytesPerStep) * kSweptPerAllocated);
}

void Cycle::startByPacer() {
  start(settings.stress ? "stress" : "pacer", !closed_ && pacer_.prefersClone(state_));
}

void Cycle::startNow() {
  if (phase_ != Phase::kIdle || busy_ || !mayStop()) return;
  const Pause pause(*this);
  startByPacer();
}

bool Cycle::collect(const char* trigger, bool giveAllBack) {
  if (busy_ || GC_dont_gc != 0 || thisThread == nullptr) return false;
  const Pause pause(*this);
  if (phase_ == Phase::kMark) {
    // Its marks would leave out what has died since.
    clone_.reset();
    phase_ = Phase::kIdle;
  }
  finish(pacer_.keptBytes());
  if (ended_) logCycle(*std::exchange(ended_, std::nullopt));
  // A thread that is in a signal handler will not stay there.
  for (int tries = 0; !start(trigger, false); tries++) {
    if (tries == 100 || notBeforeNs_ > os::monotonicNs() + 10 * kLookGapNs) return false;
    os::sleepNs(kLookGapNs);
  }
  finish(giveAllBack ? 0 : pacer_.keptBytes());
  return true;
}

void Cycle::finish(size_t keptBytes) {
  linkPass_.disarm();
  if (phase_ == Phase::kLinks) phase_ = Phase::kRelease;
  if (phase_ == Phase::kSettle) settle(SIZE_MAX);
  if (phase_ == Phase::kSweep) sweep(SIZE_MAX / 2);
  while (phase_ == Phase::kRelease) release(keptBytes, true);
}

bool Cycle::start(const char* trigger, bool inClone) {
  // Pauses that belong to no cycle, as of one that was abandoned, count for the next automatic one.
  const Pauses earlier = std::exchange(record_, {}).pauses;
  if (std::string_view(trigger) != "explicit") record_.pauses = earlier;
  record_.number = cyclesStarted_ + 1;
  record_.trigger = trigger;
  record_.forLinks = pacer_.linksAreOverdue();
  record_.startedAtNs = os::monotonicNs();
  record_.faultsBefore = processFaults();
  if (!capture(inClone)) return false;
  cyclesStarted_++;
  return true;
}

// False, with nothing done, if it cannot be stopped.
template <class Work>
bool Cycle::withWorldStopped(bool forClone, const Work& work) {
  const uint64_t startNs = os::monotonicNs();
  bool stopped = false;
  withRegistersOnStack([&](Address top) {
    // A blocked thread's roots are those that it had when it blocked.
    const Address blockedAt = thisThread->top.exchange(top);
    tell(Event::kBeforeStop);
    stopped = state_.roots.stopAndGather(state_.threads, forClone);
    thisThread->top = blockedAt;
    if (!stopped) return;
    tell(Event::kAfterStop);
    work();
    tell(Event::kBeforeRestart);
    state_.threads.restartOthers();
    tell(Event::kAfterRestart);
  });
  if (stopped) return true;
  // Waiting in vain takes at most a tenth of the time.
  const uint64_t tookNs = os::monotonicNs() - startNs;
  notBeforeNs_ = os::monotonicNs() + std::max(9 * tookNs, kLookGapNs);
  if (tookNs > 1000 * kLookGapNs)
    warn("GC Warning: a thread does not answer signal %lu, so nothing is collected\n",
         suspendSignal());
  return false;
}

bool Cycle::capture(bool inClone) {
  using Marking = State::Marking;
  const uint64_t startNs = os::monotonicNs();
  if (settings.onStart != nullptr) settings.onStart();
  tell(Event::kStart);
  if (inClone) stopRestoring();
  Findings findings{};
  const bool stopped = withWorldStopped(inClone, [&] {
    tell(Event::kMarkStart);
    pacer_.captured(state_);
    unswept_ = {state_.heap.pages.extentOf(Pages::kScanned),
                state_.heap.pages.extentOf(Pages::kPointerFree)};
    if (inClone) {
      if (state_.links.count() > 0 && pacer_.wantsLinkPass() && !linkPass_.arm())
        pacer_.linkPassFailed();
      frozePointerFree_ = needsPointerFreeSpace(state_);
      clone_.emplace(state_, linkPass_.isArmed() ? Marking::kBeforeLinkPass : Marking::kInClone);
    }
    const uint64_t capturedNs = os::monotonicNs();
    record_.captureNs += capturedNs - startNs;
    if (inClone) return;
    ownChores_.clear();
    findings = state_.mark(
        Marking::kInPlace, [] {}, ownChores_);
    record_.markCpuNs = record_.markNs = os::monotonicNs() - capturedNs;
  });
  if (!stopped) return false;
  record_.inPlace = !inClone;
  if (inClone) {
    pacer_.forked(record_.captureNs);
    record_.clonePid = clone_->pid();
    phase_ = Phase::kMark;
  } else {
    acceptMarks(findings, ownChores_);
  }
  return true;
}

void Cycle::awaitMark(uint64_t waitNs) {
  if (clone_ && waitNs > 0) {
    const uint64_t startNs = os::monotonicNs();
    clone_->await(waitNs);
    record_.waitNs += os::monotonicNs() - startNs;
  }
  if (clone_ && clone_->isDone()) {
    record_.markNs = clone_->report().markNs;
    return acceptMarks(clone_->report().findings, clone_->chores());
  }
  if (clone_) {
    record_.fallback = clone_->failure();
    if (!record_.fallback) return;
    clone_.reset();
    linkPass_.disarm();
    pacer_.cloneFailed();
  }
  if (mayStop()) capture(false);
}

void Cycle::acceptMarks(const Findings& findings, std::span<const Chore> chores) {
  pacer_.marked(findings, record_.markNs, !record_.inPlace);
  totalMarkNs_ += record_.markNs;
  record_.liveBytes = findings.liveBytes;
  record_.markedAtNs = os::monotonicNs();
  sampleMemory(record_);
  if (findings.shortLinks.links == 0) linkPass_.disarm();
  chores_ = chores;
  phase_ = Phase::kSettle;
  GC_gc_no++;
  for (const Event event : {Event::kMarkEnd, Event::kReclaimStart, Event::kReclaimEnd, Event::kEnd})
    tell(event);
}

void Cycle::settle(size_t count) {
  const std::span<const Chore> now = chores_.first(std::min(count, chores_.size()));
  for (const Chore& chore : now) state_.perform(chore);
  chores_ = chores_.subspan(now.size());
  if (chores_.empty()) phase_ = Phase::kSweep;
}

// Of both spaces, since the next allocation may be in either.
void Cycle::sweep(size_t bytes) {
  const uint64_t startNs = os::monotonicNs();
  const size_t sweptBefore = state_.heap.sweptBytes;
  for (Extent& offsets : unswept_) {
    const size_t end = offsets.begin + std::min(offsets.bytes(), os::roundUp(bytes, kPageBytes));
    offsets.begin = std::min(state_.heap.sweep({offsets.begin, end}), offsets.end);
  }
  record_.freedBytes += state_.heap.sweptBytes - sweptBefore;
  record_.sweepNs += os::monotonicNs() - startNs;
  if (unswept_[0].bytes() + unswept_[1].bytes() > 0) return;
  trimmedDownTo_ = UINT32_MAX;
  phase_ = linkPass_.isArmed() ? Phase::kLinks : Phase::kRelease;
}

void Cycle::passLinks() {
  using Progress = LinkPass::Progress;
  const uint64_t startNs = os::monotonicNs();
  Progress progress = linkPass_.step();
  const uint64_t steppedNs = os::monotonicNs();
  restUntilNs_ = steppedNs + (steppedNs - startNs);
  if (progress == Progress::kGoingOn) return;
  if (progress == Progress::kReady) {
    // A program may take a lock here that it lets go once it has given its roots, as Crystal does.
    if (settings.onStart != nullptr) settings.onStart();
    const auto clear = [&] { progress = linkPass_.clearLinks() ? progress : Progress::kFailed; };
    if (!withWorldStopped(false, clear)) return;
    record_.linkPauseNs = os::monotonicNs() - steppedNs;
  }
  progress == Progress::kFailed ? pacer_.linkPassFailed() : pacer_.linksCleared();
  phase_ = Phase::kRelease;
}

void Cycle::release(size_t keptBytes, bool wait) {
  linkPass_.disarm();
  Pages& pages = state_.heap.pages;
  const size_t floorBytes = keptBytes == 0 ? 0 : std::max(settings.expandedBytes, 16 * kMiB);
  const bool spare = pages.heldBytes() > std::max(pages.usedBytes() + keptBytes, floorBytes);
  trimmedDownTo_ = spare ? pages.trimBelow(trimmedDownTo_) : 0;
  if (trimmedDownTo_ != 0) return;
  if (clone_) {
    if (!clone_->ended()) {
      if (wait) os::sleepNs(kThrottleNs);
      return;
    }
    record_.markCpuNs = clone_->cpuNs();
    record_.cloneBytes = clone_->report().unsharedBytes;
    clone_.reset();
    if (!settings.stress) restorePagesSoon(pages, frozePointerFree_);
  }
  record_.heapBytes = pages.heldBytes();
  ended_ = std::exchange(record_, {});
  phase_ = Phase::kIdle;
}

// What the cycle would have freed, the child's next one finds again.
void Cycle::abandonInChild() {
  if (clone_ && clone_->pid() > 0) clone_->disown();
  clone_.reset();
  linkPass_.disown();
  stopRestoring(true);
  state_.heap.pages.unshare();
  record_ = {};
  phase_ = Phase::kIdle;
}

void Cycle::close() {
  closed_ = true;
  if (busy_) return;
  // A mark that has ended is logged, with the clone's memory.
  if (phase_ == Phase::kMark && clone_ && clone_->isDone()) awaitMark(0);
  if (phase_ != Phase::kMark && settings.logPath != nullptr) finish(kKeepAll);
  if (ended_) logCycle(*std::exchange(ended_, std::nullopt));
  clone_.reset();
  linkPass_.disarm();
  phase_ = Phase::kIdle;
  logExit(std::exchange(record_, {}).pauses);
}

}  // namespace forkmark::libgc
