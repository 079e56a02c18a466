#pragma once

#include "libgc/bare_thread.h"
#include "libgc/pages.h"

namespace forkmark::libgc {

// Takes page faults beside the program, and ends when it is done. All that it does is a hint: no
// page's contents change.
class Pager {
 public:
  // Undoes what a fork does to the heap's pages.
  void restore(const Pages& pages, BareThread::Form form);
  // Touches new chunks. A huge page's first fault takes milliseconds on a virtual machine.
  void populate(std::vector<os::Bytes> chunks, BareThread::Form form);
  bool isBusy() const { return thread_.isStarted(); }
  void askToEnd() { stop_ = true; }
  void end();
  void reapIfDone() {
    if (thread_.isStarted() && !thread_.isRunning()) thread_.join();
  }
  // For the child of a fork.
  void disown() { thread_.disown(); }

 private:
  void start(std::vector<os::Bytes> ranges, BareThread::Form form, bool rejoins);
  int run();

  BareThread thread_;
  BareThread::Form form_ = BareThread::Form::kThread;
  std::vector<os::Bytes> ranges_;
  bool rejoins_ = false;
  std::atomic<uint32_t> isPlaced_{0};
  std::atomic<bool> stop_{false};
  std::atomic<uint32_t> hasLetGoOfDescriptors_{0};
};

}  // namespace forkmark::libgc
