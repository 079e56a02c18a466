// Marks in a forked clone, into mark bits that it shares with this process.
#include <algorithm>

#include "collect/registry.h"
#include "mark/marker.h"
#include "os/child.h"

namespace forkmark::collect {
namespace {

// Notices a clone whose heartbeat has stopped.
class Watchdog {
 public:
  static constexpr uint64_t kPatienceNs = 3'000'000'000;

  bool expired(uint32_t heartbeat) {
    // A long gap between looks counts for little: the whole machine may have been asleep.
    constexpr uint64_t kLongestGapNs = 500'000'000;
    const uint64_t nowNs = os::monotonicNs();
    silentNs_ =
        heartbeat == heartbeat_ ? silentNs_ + std::min(nowNs - lookedNs_, kLongestGapNs) : 0;
    heartbeat_ = heartbeat;
    lookedNs_ = nowNs;
    return silentNs_ > kPatienceNs;
  }

 private:
  uint32_t heartbeat_ = 0;
  uint64_t lookedNs_ = os::monotonicNs();
  uint64_t silentNs_ = 0;
};

// Lets forks copy the frozen ranges for as long as it lives.
class Inheritance {
 public:
  Inheritance(os::Bytes arena, const FrozenRanges& ranges) : arena_(arena), ranges_(ranges) {
    set(true);
  }
  ~Inheritance() { set(false); }

 private:
  void set(bool inherited) const {
    for (const Range& range : ranges_) {
      if (range.size > 0) os::setInherited(range.in(arena_), inherited);
    }
  }

  std::lock_guard<std::mutex> guard_{os::forkLock()};
  os::Bytes arena_;
  FrozenRanges ranges_;
};

int runClone(const mark::Job& job, const void* arena) {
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
    skipRestoring_ = true;
    pager().close();
  }

  void capture(const mark::Job& job, const FrozenRanges& ranges) override {
    cost_ = {};
    watchdog_ = {};
    frozenObjects_ = ranges[0];
    const void* arena = memory().arena().data();
    const Inheritance inheritance(memory().arena(), ranges);
    clone_.emplace(os::ForkOptions{}, [&job, arena] { return runClone(job, arena); });
    os::keepOffThisCore(static_cast<uint64_t>(clone_->pid()));
  }

  std::optional<Failure> failure() override {
    if (!clone_) return std::nullopt;
    if (clone_->ended()) return Failure{"ERR_MARKER_DIED", cloneName() + clone_->fate() + "."};
    if (!stalled()) return std::nullopt;
    return Failure{"ERR_MARKER_STALLED", cloneName() + "made no progress for 3 s and was killed."};
  }

  void abandon() override {
    if (!clone_) return;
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
      pager().post([this] { restoreHugePages(); });
    }
    if (hurry) skipRestoring_ = true;
    return pager().idle() ? Release::kDone : Release::kWaiting;
  }

  ImageCost imageCost() override { return cost_; }
  int clonePid() override { return clone_ && !clone_->ended() ? clone_->pid() : 0; }

 private:
  std::string cloneName() { return "The marker (process " + std::to_string(clone_->pid()) + ") "; }
  bool stalled() { return watchdog_.expired(memory().channel().control[Control::Heartbeat]); }

  // A write during the mark splits a huge page for good, and fork is many times slower on small
  // ones. Until then nearly every write faults, so the chunks in hand are set apart: several at a
  // time, since doing so can stall the mutator behind the kernel's own page scanners.
  void restoreHugePages() {
    constexpr size_t kGroupBytes = 8 * size_t{Layout::ChunkBytes};
    const os::Bytes objects = frozenObjects_.in(memory().arena());
    for (size_t at = 0; at < objects.size() && !skipRestoring_; at += kGroupBytes) {
      const os::Bytes group = objects.subspan(at, std::min(kGroupBytes, objects.size() - at));
      os::setApart(group, true);
      collapseChunks(group);
      os::setApart(group, false);
    }
  }

  // The kernel passes over a chunk that is still whole or was given back. A copy blocks mmap, and
  // on older kernels every page fault, so each is followed by a rest of equal length.
  void collapseChunks(os::Bytes chunks) {
    for (size_t at = 0; at < chunks.size() && !skipRestoring_; at += Layout::ChunkBytes) {
      const uint64_t startNs = os::monotonicNs();
      os::collapse(chunks.subspan(at, Layout::ChunkBytes));
      const uint64_t tookNs = os::monotonicNs() - startNs;
      if (tookNs > 50'000) os::sleepNs(std::min<uint64_t>(tookNs, 500'000));
    }
  }

  std::optional<os::Child> clone_;
  Watchdog watchdog_;
  Range frozenObjects_{};
  ImageCost cost_;
  std::atomic<bool> skipRestoring_{false};
};

const Registration<ForkBackend> kRegistration("fork");

}  // namespace
}  // namespace forkmark::collect
