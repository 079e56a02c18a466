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

struct ForkedRange {
  // Empty for a range that is not left to the clone.
  os::Bytes bytes;
  // Whether a fork has it only on loan.
  bool needsLoan;
  std::unique_ptr<os::SharedWatch> watch;
  // Whether the watch has heard which pages were pinned at the capture. That is no part of the
  // pause, since the clone's pages tell it at any later time.
  bool knowsPinned = false;
};

std::unique_ptr<os::MemoryClone> forkWithLoan(std::span<const os::Bytes> ranges,
                                              std::span<const os::Bytes> lent) {
  const std::lock_guard lock(os::forkLock());
  const os::ForkLoan loan(lent);  // The clone reports what was refused.
  return std::make_unique<os::MemoryClone>(ranges);
}

// Lets the watch drop its suspicion of pages that were written once and have been restored since.
// Only a new fork can tell which of them a device may still write to.
void renewWatch(const ForkedRange& range, os::Bytes live) {
  range.watch->protectAgain(live);
  try {
    const auto probe = forkWithLoan({&live, 1}, {&live, range.needsLoan ? 1U : 0U});
    const bool holdsAll = probe->awaitReport()[0] == os::Inherited::kFrozen;
    range.watch->suspectPinned(live, holdsAll ? probe->pid() : 0);
  } catch (const std::exception&) {
    range.watch->suspectPinned(live, 0);
  }
}

class ForkFrozen final : public Frozen {
 public:
  explicit ForkFrozen(std::span<const Range> ranges) {
    for (const auto& [bytes, placement, isWatchable] : ranges) {
      const bool wantsWatch = isWatchable && bytes.size() >= kLeastWatchedBytes;
      forked_.push_back({.bytes = placement == Placement::kShared ? os::Bytes{} : bytes,
                         .needsLoan = placement == Placement::kKeptFromForks,
                         .watch = wantsWatch ? os::watchShared(bytes) : nullptr});
    }
    std::vector<os::Inherited> held = fork();
    if (os::canLendToForks() && std::ranges::count(held, os::Inherited::kMissing) > 0) {
      for (size_t i = 0; i < held.size(); i++) {
        if (held[i] == os::Inherited::kMissing) forked_[i].needsLoan = true;
      }
      held = fork();
    }
    for (size_t i = 0; i < ranges.size(); i++) {
      if (!forked_[i].bytes.empty() && held[i] == os::Inherited::kFrozen) continue;
      forked_[i].watch.reset();  // Other processes may write to it, unseen.
      copies_.add(i, ranges[i].bytes);
    }
  }

  void visit(size_t index, std::span<const Extent> extents, const Visit& visit) override {
    if (copies_.has(index)) return copies_.visit(index, extents, visit);
    const os::Bytes range = forked_[index].bytes;
    std::vector<os::Bytes> parts;
    for (const auto [offset, length] : extents) parts.push_back(range.subspan(offset, length));
    clone_->visit(parts, [&](const std::byte* address, std::span<const std::byte> held) {
      visit(address - range.data(), held);
    });
  }

  os::SharedWatch* watch(size_t index, size_t offset, os::Bytes live) override {
    ForkedRange& range = forked_[index];
    if (!range.watch || live.data() != range.bytes.data() + offset) return nullptr;
    if (!range.knowsPinned) range.watch->suspectPinned(range.bytes, clonePid());
    range.knowsPinned = true;
    if (range.watch->shouldProtectAgain()) renewWatch(range, live);
    return range.watch.get();
  }

  int clonePid() const override { return clone_ ? clone_->pid() : 0; }

 private:
  std::vector<os::Inherited> fork() {
    std::vector<os::Bytes> ranges;
    std::vector<os::Bytes> lent;
    for (const ForkedRange& range : forked_) {
      ranges.push_back(range.bytes);
      if (range.needsLoan) lent.push_back(range.bytes);
    }
    if (std::ranges::all_of(ranges, &os::Bytes::empty)) {
      return {ranges.size(), os::Inherited::kFrozen};
    }
    clone_.reset();
    clone_ = forkWithLoan(ranges, lent);
    return clone_->awaitReport();
  }

  std::vector<ForkedRange> forked_;
  std::unique_ptr<os::MemoryClone> clone_;
  FrozenCopies copies_;
};

}  // namespace

std::unique_ptr<Frozen> freeze(std::span<const Range> ranges) {
  return std::make_unique<ForkFrozen>(ranges);
}

}  // namespace forkmark::capture
