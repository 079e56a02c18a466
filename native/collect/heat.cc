#include "collect/heat.h"

#include <algorithm>

#include "os/clock.h"

namespace forkmark::collect {

const std::vector<Range>& Heat::coldestFirst(const FrozenRanges& ranges) {
  order_.clear();
  for (const Range& range : ranges) {
    forEachPiece(range, [this](const Range& chunk) { order_.push_back(chunk); });
  }
  // Among equals the highest comes first: the allocator takes the lowest free blocks.
  std::sort(order_.begin(), order_.end(), [this](const Range& a, const Range& b) {
    return std::pair(at(a).bytesPerNs, b.offset) < std::pair(at(b).bytesPerNs, a.offset);
  });
  return order_;
}

void Heat::watched(const Range& chunk) { at(chunk).watchedAtNs = os::monotonicNs(); }

void Heat::rewritten(const Range& chunk, size_t bytes) {
  const uint64_t watchedNs = os::monotonicNs() - at(chunk).watchedAtNs + 1;
  at(chunk).bytesPerNs = static_cast<double>(bytes) / static_cast<double>(watchedNs);
}

}  // namespace forkmark::collect
