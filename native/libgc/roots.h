// What a mark starts from. All calls are under the Lock.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "libgc/threads.h"

namespace forkmark::libgc {

// The roots at one instant.
struct RootSet {
  std::vector<Extent> ranges;
  // Copies of words whose own memory a clone could not rely on.
  std::vector<Address> words;
  // Objects on free lists. They must live, and hold nothing.
  std::vector<Address> setAside;

  size_t bytes() const;
};

class Roots {
 public:
  void add(const Extent& range);
  // Those that lie wholly inside the range.
  void remove(const Extent& range);
  void clear() { registered_.clear(); }
  void exclude(const Extent& range) {
    excluded_[range.begin] = std::max(excluded_[range.begin], range.end);
  }
  void clearExclusions() { excluded_.clear(); }

  // Stops the world and gathers the roots. False, with the world running, if it cannot be stopped.
  // The caller's `top` must be set.
  bool stopAndGather(Threads& threads, bool forClone);
  const RootSet& gathered() const { return set_; }

  // For the program's callback. `now` says that the memory may be gone once that returns.
  bool isGathering() const { return gathering_; }
  void push(const Extent& range, bool now);

 private:
  void addStatic(Extent range, bool isPrivate);
  void addLoadedData();
  void addFreeLists(const FreeLists& lists);
  void copy(const Extent& range);
  void copySharedRanges();

  // Ends by beginning.
  std::map<Address, Address> registered_;
  std::map<Address, Address> excluded_;
  RootSet set_;
  // Ranges that may lie in a shared mapping, which a fork does not freeze.
  std::vector<Extent> doubtful_;
  bool gathering_ = false;
  bool inVain_ = false;
  bool forClone_ = false;
};

}  // namespace forkmark::libgc
