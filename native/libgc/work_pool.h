#pragma once

#include <atomic>

#include "libgc/mark_stack.h"

namespace forkmark::libgc {

// Where the threads of a parallel mark trade work, and find out that there is none left. The
// *leader* is the thread that began the mark. It alone may run the program's mark procedures.
class WorkPool {
 public:
  // The leader counts as busy from the start. It calls these for each helper that it starts.
  void addHelper();
  void removeHelper();

  bool isWanted() const { return isWanted_.load(std::memory_order_relaxed); }
  // Takes up to half of a thread's stack.
  void donate(MarkStack& from);
  void handToLeader(const Work& work);
  // For a thread whose stack is empty: waits for work. False once every thread has run out.
  // Only the leader passes `tick`, which is called while it waits.
  bool take(MarkStack& into, void (*tick)());

  bool hasDroppedWork() const { return shared_.hasDroppedWork || forLeader_.hasDroppedWork; }

 private:
  void lock();
  void unlock() { isLocked_.store(false, std::memory_order_release); }
  void unlockAndWake();

  std::atomic<bool> isLocked_{false};
  std::atomic<bool> isWanted_{false};
  // Changes whenever a waiting thread should look again.
  std::atomic<uint32_t> news_{0};
  uint32_t busyThreads_ = 1;
  uint32_t waitingThreads_ = 0;
  MarkStack shared_;
  MarkStack forLeader_;
};

}  // namespace forkmark::libgc
