#pragma once

#include <set>

#include "libgc/heap.h"
#include "libgc/suspects.h"

namespace forkmark::libgc {

// Disappearing links: words that are set to null when their target dies.
//
// A program reads a link with no barrier, so it can revive a target at any moment. Links are
// therefore cleared only while the world is stopped, after a mark in place or a remark. All calls
// are under the Lock.
class Links {
 public:
  // These have the numbers that Boehm's interface gives them.
  enum Outcome { kSuccess = 0, kDuplicate = 1, kNoMemory = 2, kNotFound = 4 };

  Suspects suspects;

  size_t count() const { return targets_.count(); }
  Outcome add(Address link, Address target);
  bool remove(Address link);
  Outcome move(Address from, Address to);

  // Calls `visit` with each link and its target.
  template <class Visit>
  void forEach(const Visit& visit) const {
    targets_.forEach([&visit](const auto& entry) { visit(entry.key, entry.value); });
  }

  // A step of a remark: acquits some links that turn out to be alive. False if none was left.
  // `pagesToWrite` gets the address of each of the heap's pages in which a link will be cleared.
  bool siftSuspects(const Heap& heap, std::set<Address>& pagesToWrite);
  // Clears and forgets the suspects whose targets are dead, and returns their number.
  size_t clearDead(const Heap& heap);
  // Forgets the suspects that lie in dead objects, since those words must never be written again.
  void dropDangling(const Heap& heap);

 private:
  // Maps each link to its target.
  AddressTable<Address> targets_;
};

}  // namespace forkmark::libgc
