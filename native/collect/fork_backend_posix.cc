// Marks in a forked clone, into mark bits that it shares with this process.
#include <algorithm>
#include <stdexcept>
#include <vector>

#include "collect/registry.h"
#include "freeze/huge_pages.h"
#include "freeze/marking_clone.h"
#include "mark/marker.h"
#include "os/clock.h"
#include "os/inheritance.h"

namespace forkmark::collect {
namespace {

int runClone(const mark::Job& job, const void* arena) {
  const auto trouble = mark::markMapped(job, arena, mark::Place::kClone, os::Child::parentGone);
  if (trouble != mark::Trouble::kNone) return 1;
  if (const auto bytes = os::unsharedBytes()) {
    job.channel->report.cloneBytes = static_cast<int64_t>(*bytes);
  }
  return 0;
}

class ForkBackend final : public Backend {
 public:
  explicit ForkBackend(const Geometry& geometry)
      : Backend(geometry, HeapMemory::plainArena(geometry), os::Sharing::kWithClones) {}

  ~ForkBackend() override {
    abandon();
    skipRestoring_ = true;
    pager().close();
  }

  // A sandbox may refuse the call. A shortage passes, and each cycle has its fallback for that.
  void prove() override {
    const std::lock_guard guard(os::forkLock());
    freeze::MarkingClone clone(
        {{}, 1, [&] { return static_cast<int>(heartbeat()++); }, heartbeat(), [] {}});
    if (clone.forkError() == EAGAIN || clone.forkError() == ENOMEM) return;
    if (clone.forkError() != 0) os::throwErrno("fork", clone.forkError());
    while (!clone.failure()) os::sleepNs(50'000);
    if (clone.process().ended() && heartbeat() == 0)
      throw std::runtime_error("a clone " + clone.process().fate());
  }

  void capture(const mark::Job& job, const FrozenRanges& ranges) override {
    cost_ = {};
    frozen_ = ranges;
    const os::Bytes arena = memory().arena();
    std::vector<os::Bytes> lent;
    for (const Range& range : ranges) lent.push_back(range.in(arena));
    const std::lock_guard guard(os::forkLock());
    const os::ForkLoan loan(lent);
    loan.require();
    clone_.emplace(freeze::MarkingClone::Plan{{},
                                              job.threadCount,
                                              [&] { return runClone(job, arena.data()); },
                                              heartbeat(),
                                              [this] { stop(); }});
    if (const int error = clone_->forkError()) {
      clone_.reset();
      os::throwErrno("fork", error);
    }
  }

  std::optional<Failure> failure() override { return clone_ ? clone_->failure() : std::nullopt; }

  void abandon() override {
    if (clone_) clone_->abandon();
  }

  Release release(uint64_t /*budgetNs*/, bool hurry) override {
    if (clone_) {
      if (!clone_->ended()) return Release::kWaiting;
      const int64_t cloneBytes = memory().channel().report.cloneBytes;
      cost_ = {cloneBytes, static_cast<uint64_t>(std::max<int64_t>(cloneBytes, 0)),
               clone_->process().cpuNs()};
      clone_.reset();
      skipRestoring_ = hurry;
      pager().offer([this] { restorePages(); });
    }
    if (hurry) skipRestoring_ = true;
    pager().resume();  // A capture that threw may have left it held.
    return pager().idle() ? Release::kDone : Release::kWaiting;
  }

  ImageCost imageCost() override { return cost_; }
  int clonePid() override {
    return clone_ && !clone_->process().ended() ? clone_->process().pid() : 0;
  }

 private:
  mark::Word& heartbeat() { return memory().channel().control[Control::Heartbeat]; }

  // Rejoining makes a chunk writable too, but takes four times as long, and until its turn nearly
  // every write to a chunk would fault.
  void restorePages() {
    const os::Bytes arena = memory().arena();
    for (const Range& range : objectsOf(frozen_))
      freeze::unprotectPages(range.in(arena), skipRestoring_);
    for (const Range& range : objectsOf(frozen_))
      freeze::rejoinHugePages(range.in(arena), skipRestoring_);
  }

  std::optional<freeze::MarkingClone> clone_;
  FrozenRanges frozen_{};
  ImageCost cost_;
  std::atomic<bool> skipRestoring_{false};
};

const Registration<ForkBackend> kFork("fork");

}  // namespace
}  // namespace forkmark::collect
