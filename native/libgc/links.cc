#include "libgc/links.h"

namespace forkmark::libgc {

Links::Outcome Links::move(Address from, Address to) {
  const auto found = targets_.find(from);
  if (found == targets_.end()) return kNotFound;
  if (from == to) return kSuccess;
  if (!targets_.emplace(to, found->second).second) return kDuplicate;
  targets_.erase(from);
  return kSuccess;
}

void Links::clearDead(const Heap& heap) {
  for (const auto& [link, target] : findDead(heap)) {
    *pointerTo<void*>(link) = nullptr;
    targets_.erase(link);
  }
}

std::vector<std::pair<Address, Address>> Links::findDead(const Heap& heap) const {
  std::vector<std::pair<Address, Address>> dead;
  for (const auto& [link, target] : targets_) {
    if (heap.isDead(target)) dead.emplace_back(link, target);
  }
  return dead;
}

std::vector<Address> Links::findDangling(const Heap& heap) const {
  std::vector<Address> dangling;
  for (const auto& [link, target] : targets_) {
    if (heap.isDead(link)) dangling.push_back(link);
  }
  return dangling;
}

}  // namespace forkmark::libgc
