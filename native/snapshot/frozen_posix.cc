// Freezing by fork.
//
// Nothing cheap tells a process which of its ranges a fork would leave out or leave shared, so the
// clone reports that. What it lacks is lent to a second clone; what no clone can hold is copied.
#include <algorithm>

#include "os/child.h"
#include "os/inheritance.h"
#include "os/memory_clone.h"
#include "snapshot/frozen.h"
#include "snapshot/frozen_copies.h"

namespace forkmark::capture {
namespace {

class ForkFrozen final : public Frozen {
 public:
  explicit ForkFrozen(std::span<const Range> ranges) {
    std::vector<os::Bytes> lent;
    for (const auto& [bytes, placement] : ranges) {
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
      if (forked_[i].empty() || held[i] != os::Inherited::kFrozen) copies_.add(i, ranges[i].bytes);
    }
  }

  void read(size_t index, size_t offset, os::Bytes into) override {
    if (into.empty() || copies_.has(index)) return copies_.read(index, offset, into);
    clone_->read(forked_[index].data() + offset, into);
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
  std::unique_ptr<os::MemoryClone> clone_;
  FrozenCopies copies_;
};

}  // namespace

std::unique_ptr<Frozen> freeze(std::span<const Range> ranges) {
  return std::make_unique<ForkFrozen>(ranges);
}

}  // namespace forkmark::capture
