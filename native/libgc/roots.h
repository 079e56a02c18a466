// What a mark starts from. All calls are under the Lock.
#pragma once

#include <map>
#include <vector>

#include "libgc/pages.h"
#include "libgc/threads.h"

namespace forkmark::libgc {

// The roots at one instant.
struct RootSet {
  std::vector<Extent> ranges;
  // Copies of words whose own memory the mark cannot rely on.
  std::vector<Address> words;
  // The objects on free lists. They must live, and they hold nothing.
  std::vector<Address> setAside;
  // The size of all the roots, whether copied or not.
  size_t bytes = 0;
};

class Roots {
 public:
  explicit Roots(const Pages& pages) : pages_(pages) {}

  void add(const Extent& range);
  // Removes the registered ranges that lie wholly inside this one.
  void remove(const Extent& range);
  void clear() { registered_.clear(); }
  void exclude(const Extent& range) {
    excluded_[range.begin] = std::max(excluded_[range.begin], range.end);
  }
  void clearExclusions() { excluded_.clear(); }

  // Notes the data of the program and its libraries, and stops the other threads. False, with the
  // world running, if it cannot be stopped.
  bool stopWorld(Threads& threads);
  // Comes after every other callback before the mark, since one that allocates changes the free
  // lists. If the world is running, it only calls the program's GC_push_other_roots.
  void gather(const Threads& threads, bool isStopped);
  const RootSet& gathered() const { return set_; }

  // For the program's callback. `now` says that the memory may be gone once that returns.
  bool isGathering() const { return gathering_; }
  void push(const Extent& range, bool now);

  // A fork does not freeze all memory: some is shared, wiped or left out. This copies what is
  // quick to copy, and what is known not to be frozen. The clone must check the ranges that remain.
  RootSet copyForClone() const;
  // For a range in which a clone has found memory that a fork does not freeze.
  void distrust(const Extent& range) { distrusted_.push_back(range); }

 private:
  void addStatic(Extent range);
  void addLoadedData();
  void addFreeLists(const FreeLists& lists);
  void copy(const Extent& range, std::vector<Address>& words) const;

  const Pages& pages_;
  // Each of these two maps a range's start to its end.
  std::map<Address, Address> registered_;
  std::map<Address, Address> excluded_;
  std::vector<Extent> distrusted_;
  RootSet set_;
  bool gathering_ = false;
  bool isStopped_ = false;
};

// In a clone: those of the ranges that it does not have as they were at the fork.
std::vector<Extent> rangesNotFrozen(const std::vector<Extent>& ranges, void (*tick)());

}  // namespace forkmark::libgc
