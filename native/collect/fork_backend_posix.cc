// Marks in a forked clone, into mark bits that it shares with this process.
#include <algorithm>
#include <stdexcept>
#include <vector>

#include "freeze/huge_pages.h"
#include "collect/registry.h"
#include "freeze/watchdog.h"
#include "mark/marker.h"
#include "os/child.h"
#include "os/clock.h"
#include "os/inheritance.h"

namespace forkmark::collect {
namespace {

int runClone(const mark::Job& job, const void* arena, int mutatorCore) {
  // The parent does this too, to get it off that core, but perhaps only after the helpers start.
  os::keepOffCore(mutatorCore, 0, job.threadCount);
  os::becomeBackground("forkmark-clone");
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
    std::atomic<uint32_t>& heartbeat = memory().channel().control[Control::Heartbeat];
    int error = 0;
    const std::lock_guard guard(os::forkLock());
    os::Child clone(
        {}, [&] { return static_cast<int>(heartbeat++); }, error);
    if (error == EAGAIN || error == ENOMEM) return;
    if (error != 0) os::throwErrno("fork", error);
    while (!clone.ended() && !stalled()) os::sleepNs(50'000);
    if (clone.ended() && heartbeat == 0) throw std::runtime_error("a clone " + clone.fate());
  }

  void capture(const mark::Job& job, const FrozenRanges& ranges) override {
    cost_ = {};
    watchdog_ = {};
    frozen_ = ranges;
    const os::Bytes arena = memory().arena();
    std::vector<os::Bytes> lent;
    for (const Range& range : ranges) lent.push_back(range.in(arena));
    const std::lock_guard guard(os::forkLock());
    const os::ForkLoan loan(lent);
    loan.require();
    const int core = os::currentCore();
    clone_.emplace(os::ForkOptions{}, [&] { return runClone(job, arena.data(), core); });
    os::keepOffCore(core, static_cast<uint64_t>(clone_->pid()), job.threadCount);
  }

  std::optional<Failure> failure() override {
    if (!clone_) return std::nullopt;
    if (clone_->ended()) return Failure{"ERR_MARKER_DIED", cloneName() + clone_->fate() + "."};
    if (!stalled()) return std::nullopt;
    return Failure{"ERR_MARKER_STALLED", cloneName() + "made no progress for 3 s and was killed."};
  }

  // A clone that cannot be killed ends because it was asked to. Until then it may write marks.
  void abandon() override {
    if (!clone_) return;
    stop();
    clone_->kill();
    clone_->wait();
  }

  Release release(uint64_t /*budgetNs*/, bool hurry) override {
    if (clone_) {
      if (stalled()) clone_->kill();
      if (!clone_->ended()) return Release::kWaiting;
      const int64_t cloneBytes = memory().channel().report.cloneBytes;
      cost_ = {cloneBytes, static_cast<uint64_t>(std::max<int64_t>(cloneBytes, 0)),
               clone_->cpuNs()};
      clone_.reset();
      skipRestoring_ = hurry;
      pager().offer([this] { restorePages(); });
    }
    if (hurry) skipRestoring_ = true;
    pager().resume();  // A capture that threw may have left it held.
    return pager().idle() ? Release::kDone : Release::kWaiting;
  }

  ImageCost imageCost() override { return cost_; }
  int clonePid() override { return clone_ && !clone_->ended() ? clone_->pid() : 0; }

 private:
  std::string cloneName() { return "The marker (process " + std::to_string(clone_->pid()) + ") "; }
  bool stalled() { return watchdog_.expired(memory().channel().control[Control::Heartbeat]); }

  // Rejoining makes a chunk writable too, but takes four times as long, and until its turn nearly
  // every write to a chunk would fault.
  void restorePages() {
    unprotectPages(memory().arena(), objectsOf(frozen_), skipRestoring_);
    rejoinHugePages(memory().arena(), objectsOf(frozen_), skipRestoring_);
  }

  std::optional<os::Child> clone_;
  Watchdog watchdog_;
  FrozenRanges frozen_{};
  ImageCost cost_;
  std::atomic<bool> skipRestoring_{false};
};

const Registration<ForkBackend> kFork("fork");

}  // namespace
}  // namespace forkmark::collect
