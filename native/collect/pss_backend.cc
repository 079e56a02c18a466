// Marks on a thread of this process, reading a clone in which no thread can run.
#include <atomic>

#include "collect/counters.h"
#include "collect/registry.h"
#include "collect/thread_backend.h"
#include "freeze/passive_clone.h"
#include "mark/unpacking.h"
#include "test_hooks.h"

namespace forkmark::collect {
namespace {

constexpr size_t kCacheBlocks = (size_t{32} << 20) / Layout::BlockBytes;

class PssBackend final : public ThreadBackend {
 public:
  explicit PssBackend(const Geometry& geometry) : ThreadBackend(geometry) {
    os::requirePassiveClones();
  }
  ~PssBackend() override { ThreadBackend::abandon(); }

  void capture(const mark::Job& job, const FrozenRanges& ranges) override {
    cost_ = {};
    for (size_t i = 0; i < ranges.size(); i++) frozen_[i] = ranges[i].in(memory().arena());
    clone_ = os::capturePassiveClone(frozen_);
    clonePid_ = clone_->pid();
    cloneGone_ = false;
    startMarker([this, job] {
      const mark::Trouble trouble = markClone(job);
      measureClone();
      cloneGone_ = true;
      // This thread ends the clone, since that takes time in proportion to its address space.
      clone_.reset();
      return trouble;
    });
  }

  std::optional<Failure> failure() override {
    std::optional<Failure> failure = ThreadBackend::failure();
    if (failure && !reason_.empty()) {
      failure->message = "The marker could not read the clone (process " +
                         std::to_string(clonePid_) + "): " + reason_ + ".";
    }
    return failure;
  }

  Release release(uint64_t budgetNs, bool hurry) override {
    const Release state = ThreadBackend::release(budgetNs, hurry);
    if (state != Release::kDone) return state;
    clone_.reset();  // Still here if the marker could not be started.
    clonePid_ = 0;
    return state;
  }

  ImageCost imageCost() override { return clonePid_ == 0 ? cost_ : ImageCost{}; }
  int clonePid() override { return cloneGone_ ? 0 : clonePid_; }

 private:
  mark::Trouble markClone(const mark::Job& job) {
    reason_.clear();
    try {
      // The bitmap is not frozen, but no bit is cleared during a mark.
      const auto* allocated = reinterpret_cast<const mark::Word*>(memory().bitmaps().data());
      const auto reader = [this](size_t offset, os::Bytes into) { return read(offset, into); };
      mark::CachedImage image(job, allocated, test_hooks::cacheBlocks(kCacheBlocks),
                              mark::unpacking(job, allocated, reader));
      return mark::markAlone(job, image, mark::Place::kThread);
    } catch (const std::exception&) {
      reason_ = "the OS has no memory for the cache";
      return mark::Trouble::kReadFailed;
    }
  }

  bool read(size_t offset, os::Bytes into) {
    counters.cloneReads.fetch_add(1, mark::kRelaxed);
    counters.cloneReadBytes.fetch_add(into.size(), mark::kRelaxed);
    try {
      clone_->read(memory().arena().data() + offset, into);
      return true;
    } catch (const std::exception& error) {
      reason_ = error.what();
      return false;
    }
  }

  void measureClone() {
    uint64_t total = 0;
    cost_ = {-1, 0, 0};
    for (const os::Bytes objects : std::span(frozen_).first(Layout::SplitSpaces)) {
      const std::optional<uint64_t> bytes = objects.empty() ? 0 : clone_->divergedBytes(objects);
      if (!bytes) return;
      total += *bytes;
    }
    cost_ = {static_cast<int64_t>(total), total, 0};
  }

  std::array<os::Bytes, std::tuple_size_v<FrozenRanges>> frozen_;
  int clonePid_ = 0;
  // Set before the clone ends, after which its id may belong to a stranger.
  std::atomic<bool> cloneGone_{false};
  // The marker's thread owns the members below from the capture until it ends.
  std::unique_ptr<os::PassiveClone> clone_;
  std::string reason_;
  ImageCost cost_;
};

const Registration<PssBackend> kPss("pss", os::offersPassiveClones);

}  // namespace
}  // namespace forkmark::collect
