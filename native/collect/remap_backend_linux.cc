// Marks on a thread, against the heap's memfd, while the mutator runs on a private mapping of it.
#include <algorithm>

#include "collect/registry.h"
#include "collect/remap_file.h"
#include "collect/thread_backend.h"

namespace forkmark::collect {
namespace {

// A merge slice does about two chunks at least, since the mutator copies more between slices.
constexpr uint64_t kShortestSliceNs = 300'000;

os::Mapping reserveArena(const Geometry& geometry) {
  RemapFile::selfTest();
  return os::Mapping(os::roundUp(geometry.arenaBytes(), RemapFile::kUnitBytes),
                     RemapFile::kUnitBytes);
}

class RemapBackend final : public ThreadBackend {
 public:
  explicit RemapBackend(const Geometry& geometry)
      : ThreadBackend(geometry, reserveArena(geometry), os::Sharing::kPrivate),
        file_(memory().arena()) {}

  ~RemapBackend() override {
    abandon();
    pager().close();
  }

  // What lies outside the ranges stays shared, so allocation there copies nothing.
  void capture(const mark::Job& job, const FrozenRanges& ranges) override {
    copiedBytes_ = 0;
    file_.movePageTables();
    unmerged_ = ranges;
    for (const Range& range : ranges) {
      if (range.size > 0) file_.freeze(range);
    }
    startMarker(job, file_.frozen().data());
  }

  // Merges the copies back, on the mutator's thread, since a write to a thawing chunk is lost.
  Release release(uint64_t budgetNs, bool hurry) override {
    if (ThreadBackend::release(budgetNs, hurry) != Release::kDone) return Release::kWaiting;
    const uint64_t deadlineNs = os::monotonicNs() + std::max(budgetNs, kShortestSliceNs);
    for (Range& range : unmerged_) {
      while (range.size > 0) {
        copiedBytes_ += file_.thaw(range.offset);
        if (file_.collapseFailed(range.offset)) retryCollapse(range.offset);
        range = {range.offset + Layout::ChunkBytes, range.size - Layout::ChunkBytes};
        if (os::monotonicNs() >= deadlineNs) return Release::kWorking;
      }
    }
    if (!pager().offer([this] { file_.freeCopies(); })) file_.freeCopies();
    return Release::kDone;
  }

  ImageCost imageCost() override { return {.copiedBytes = static_cast<int64_t>(copiedBytes_)}; }

  // The OS counts a page of the file once for each view of it.
  std::optional<uint64_t> residentBytes() override {
    const auto residency = os::residency();
    const auto fileBytes = file_.residentBytes();
    if (!residency || !fileBytes) return std::nullopt;
    return residency->privateAndFileBytes + *fileBytes;
  }

  os::Mapping copyForClone() override { return file_.copy(); }

 private:
  void faultInArena(const Range& piece) override {
    offerFor(piece.in(memory().arena()), [this, piece] { file_.prepare(piece.offset); });
  }

  void discardArena(const Range& piece) override { file_.discard(piece.offset); }

  void retryCollapse(size_t offset) {
    offerFor(memory().arena().subspan(offset), [this, offset] { file_.collapse(offset); });
  }

  RemapFile file_;
  FrozenRanges unmerged_{};
  size_t copiedBytes_ = 0;
};

const Registration<RemapBackend> kRemap("remap");

}  // namespace
}  // namespace forkmark::collect
