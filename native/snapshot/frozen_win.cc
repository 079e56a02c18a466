// Freezing by PssCaptureSnapshot. What a clone cannot hold is copied, as is everything where the
// Pss functions are missing.
#include <algorithm>

#include "freeze/passive_clone.h"
#include "snapshot/frozen.h"
#include "snapshot/frozen_copies.h"

namespace forkmark::capture {
namespace {

class PssFrozen final : public Frozen {
 public:
  explicit PssFrozen(std::span<const Range> ranges) {
    for (const auto& [bytes, placement, isWatchable] : ranges) {
      const bool cloned = placement != Placement::kShared && os::passiveCloneCanHold(bytes);
      cloned_.push_back(cloned ? bytes : os::Bytes{});
    }
    if (!std::ranges::all_of(cloned_, &os::Bytes::empty)) clone_ = os::capturePassiveClone(cloned_);
    for (size_t i = 0; i < ranges.size(); i++) {
      if (cloned_[i].empty()) copies_.add(i, ranges[i].bytes);
    }
  }

  void visit(size_t index, std::span<const Extent> extents, const Visit& visit) override {
    if (cloned_[index].empty()) return copies_.visit(index, extents, visit);
    constexpr size_t kPieceBytes = size_t{256} << 10;  // Fits in a cache beside the live bytes.
    std::vector<std::byte> piece;
    for (const auto [offset, length] : extents) {
      for (size_t at = offset; at < offset + length; at += piece.size()) {
        piece.resize(std::min(kPieceBytes, offset + length - at));
        clone_->read(&cloned_[index][at], piece);
        visit(at, piece);
      }
    }
  }

  int clonePid() const override { return clone_ ? clone_->pid() : 0; }

 private:
  std::vector<os::Bytes> cloned_;  // By range; empty for one that is copied.
  std::unique_ptr<os::PassiveClone> clone_;
  FrozenCopies copies_;
};

}  // namespace

std::unique_ptr<Frozen> freeze(std::span<const Range> ranges) {
  return std::make_unique<PssFrozen>(ranges);
}

}  // namespace forkmark::capture
