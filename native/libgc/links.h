#pragma once

#include <unordered_map>

#include "libgc/marker.h"

namespace forkmark::libgc {

// Disappearing links: words that are set to null when their target dies.
//
// A program reads one with no barrier, so it can revive a target at any moment. Only a mark that
// stops the world may therefore clear one. A clone takes every link for a root, and counts those
// that it would have cleared. All calls are under the Lock.
class Links {
 public:
  // As the interface numbers them.
  enum Outcome { kSuccess = 0, kDuplicate = 1, kNotFound = 4 };

  size_t count() const { return targets_.size(); }
  Outcome add(Address link, Address target) {
    return targets_.insert_or_assign(link, target).second ? kSuccess : kDuplicate;
  }
  bool remove(Address link) { return targets_.erase(link) > 0; }
  Outcome move(Address from, Address to);

  // After a mark in place, before the world restarts.
  void clearDead(const Heap& heap);
  // After a mark in a clone: the links whose targets are dead, each with its target.
  std::vector<std::pair<Address, Address>> findDead(const Heap& heap) const;
  // Once all marking is done: the links that lie in dead objects, and must never be written again.
  std::vector<Address> findDangling(const Heap& heap) const;

 private:
  std::unordered_map<Address, Address> targets_;
};

}  // namespace forkmark::libgc
