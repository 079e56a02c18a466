// The processes that a clone has started, wherever they have gone since. Linux only.
//
// A process can leave its group, and an orphan leaves the tree. So the clone sets a random tag that
// every descendant inherits: its limit on file locks, which Linux has not enforced since 2.4.
#pragma once

#include <cstdint>

namespace forkmark::os {

class Descendants {
 public:
  // In the parent, before the fork.
  Descendants();
  Descendants(const Descendants&) = delete;
  Descendants& operator=(const Descendants&) = delete;

  // In the clone. From here on, the end of its parent's thread calls `endWithClone()`.
  void track() const;

  // In the parent. Only the first call acts: once the clone's group has had time to empty, its id
  // may be a stranger's.
  void kill(int clonePid);

  // In the clone: kills its descendants, and then itself. Async-signal-safe.
  [[noreturn]] static void endWithClone();

 private:
  uint64_t tag_ = 0;
  // Another clone has a copy of this object, which must do nothing.
  int owner_;
  bool killed_ = false;
};

}  // namespace forkmark::os
