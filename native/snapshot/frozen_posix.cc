// Freezing by fork.
//
// Nothing cheap tells a process which of its ranges a fork would leave out or leave shared, so the
// clone reports that. What it lacks is lent to a second clone; what no clone can hold is copied.
#include <algorithm>

#include "os/child.h"
#include "os/inheritance.h"
#include "snapshot/frozen.h"
#include "snapshot/frozen_copies.h"
#include "snapshot/os/memory_clone.h"

namespace forkmark::capture {
namespace {

// Comparing fewer bytes costs about as much as asking which were written, and each watched range
// splits a mapping.
constexpr size_t kLeastWatchedBytes = size_t{256} << 10;

class ForkFrozen final : public Frozen {
 public:
  explicit ForkFrozen(std::span<const Range> ranges) {
    std::vector<os::Bytes> lent;
    for (const auto& [bytes, placement, isWatchable] : ranges) {
      const bool wantsWatch = isWatchable && bytes.size() >= kLeastWatchedBytes;
      watches_.push_back(wantsWatch ? os::watchShared(bytes) : nullptr);
      forked_.push_back(placement == Placement::kShared ? os::Bytes{} : bytes);
      if (placement == Placement::kKeptFromForks) lent.push_back(bytes);
    }
    std::vector<os::Inherited> held = fork(lent);
    if (os::canLendToForks() && std::ranges::count(held, os::Inherited::kMissing) > 0) {
      for (size_t i = 0; i < held.size(); i++) {
        if (held[i] == os::Inherited::kMissing) lent.push_back(forked_[i]);
      }
      held = fork(lent);
    }
    for (size_t i = 0; i < ranges.size(); i++) {
      if (!forked_[i].empty() && held[i] == os::Inherited::kFrozen) continue;
      watches_[i].reset();  // Other processes may write to it, unseen.
      copies_.add(i, ranges[i].bytes);
    }
  }

  void visit(size_t index, std::span<const Extent> extents, const Visit& visit) override {
    if (copies_.has(index)) return copies_.visit(index, extents, visit);
    const os::Bytes range = forked_[index];
    std::vector<os::Bytes> parts;
    for (const auto [offset, length] : extents) parts.push_back(range.subspan(offset, length));
    clone_->visit(parts, [&](const std::byte* address, std::span<const std::byte> held) {
      visit(address - range.data(), held);
    });
  }

  os::SharedWatch* watch(size_t index, const std::byte* start) override {
    return start == forked_[index].data() ? watches_[index].get() : nullptr;
  }

  int clonePid() const override { return clone_ ? clone_->pid() : 0; }

 private:
  std::vector<os::Inherited> fork(std::span<const os::Bytes> lent) {
    if (std::ranges::all_of(forked_, &os::Bytes::empty)) {
      return {forked_.size(), os::Inherited::kFrozen};
    }
    clone_.reset();
    {
      const std::lock_guard lock(os::forkLock());
      const os::ForkLoan loan(lent);  // The clone reports what was refused.
      clone_ = std::make_unique<os::MemoryClone>(forked_);
    }
    return clone_->awaitReport();
  }

  std::vector<os::Bytes> forked_;  // By range; empty for one that is not left to the clone.
  std::vector<std::unique_ptr<os::SharedWatch>> watches_;  // By range, or null.
  std::unique_ptr<os::MemoryClone> clone_;
  FrozenCopies copies_;
};

}  // namespace

std::unique_ptr<Frozen> freeze(std::span<const Range> ranges) {
  return std::make_unique<ForkFrozen>(ranges);
}

}  // namespace forkmark::capture
