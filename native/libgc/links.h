#pragma once

#include <unordered_map>

#include "libgc/marker.h"
#include "libgc/notes.h"

namespace forkmark::libgc {

// Disappearing links: words that are set to null when their target dies.
//
// A program reads one with no barrier, so it can revive a target at any moment. One may
// therefore be cleared only while the world is stopped: by a mark in place, or by a LinkPass. A
// clone keeps every link's target. All calls are under the Lock.
class Links {
 public:
  // As the interface numbers them.
  enum Outcome { kSuccess = 0, kDuplicate = 1, kNotFound = 4 };

  // For a LinkPass: those that were dead at the capture, and those added or moved since.
  Notes suspects;

  // A link and its target. It stays where it is for as long as `suspects` are noted, but its target
  // may become kGone.
  using Entry = std::pair<const Address, Address>;
  static constexpr Address kGone = 0;

  size_t count() const { return targets_.size(); }
  Outcome add(Address link, Address target);
  bool remove(Address link);
  Outcome move(Address from, Address to);
  // Null if it is not registered.
  Entry* find(Address link);
  // Leaves the entry to `purge`, since erasing it would take ten times as long.
  static void clear(Entry& entry) {
    *pointerTo<void*>(entry.first) = nullptr;
    entry.second = kGone;
  }
  void purge(Address link);

  // After a mark in place, before the world restarts.
  void clearDead(const Heap& heap);
  // After a mark in a clone: the links whose targets are dead, each with its target.
  std::vector<std::pair<Address, Address>> findDead(const Heap& heap) const;
  // Once all marking is done: the links that lie in dead objects, and must never be written again.
  // Apart from those, the entries that are gone.
  void findStale(const Heap& heap, std::vector<Address>& dangling,
                 std::vector<Address>& gone) const;

 private:
  std::unordered_map<Address, Address> targets_;
};

}  // namespace forkmark::libgc
