#include "libgc/links.h"

namespace forkmark::libgc {

Links::Outcome Links::add(Address link, Address target) {
  suspects.add(link);
  // A target of null never dies, and nor does address 1.
  return std::exchange(targets_[link], std::max<Address>(target, 1)) == kGone ? kSuccess
                                                                              : kDuplicate;
}

bool Links::remove(Address link) {
  const auto found = targets_.find(link);
  if (found == targets_.end()) return false;
  const bool wasThere = std::exchange(found->second, kGone) != kGone;
  if (!suspects.isOn()) targets_.erase(found);
  return wasThere;
}

Links::Outcome Links::move(Address from, Address to) {
  const Entry* const entry = find(from);
  if (entry == nullptr) return kNotFound;
  if (from == to) return kSuccess;
  if (find(to) != nullptr) return kDuplicate;
  add(to, entry->second);
  remove(from);
  return kSuccess;
}

Links::Entry* Links::find(Address link) {
  const auto found = targets_.find(link);
  return found == targets_.end() || found->second == kGone ? nullptr : &*found;
}

// Before a pass's first step, so that it holds no entry yet.
void Links::purge(Address link) {
  const auto found = targets_.find(link);
  if (found != targets_.end() && found->second == kGone) targets_.erase(found);
}

void Links::clearDead(const Heap& heap) {
  for (Entry& entry : targets_) {
    if (heap.isDead(entry.second)) clear(entry);
  }
}

std::vector<std::pair<Address, Address>> Links::findDead(const Heap& heap) const {
  std::vector<std::pair<Address, Address>> dead;
  for (const auto& [link, target] : targets_) {
    if (heap.isDead(target)) dead.emplace_back(link, target);
  }
  return dead;
}

void Links::findStale(const Heap& heap, std::vector<Address>& dangling,
                      std::vector<Address>& gone) const {
  for (const auto& [link, target] : targets_) {
    if (target == kGone) {
      gone.push_back(link);
    } else if (heap.isDead(link)) {
      dangling.push_back(link);
    }
  }
}

}  // namespace forkmark::libgc
