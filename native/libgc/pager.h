#pragma once

#include "libgc/bare_thread.h"
#include "libgc/pages.h"

namespace forkmark::libgc {

// Undoes what a fork does to the heap's pages, beside the program, and ends when it is done. All
// that it does is a hint: no page's contents change.
class Pager {
 public:
  void start(const Pages& pages, BareThread::Form form);
  void askToEnd() { stop_ = true; }
  void end();
  void reapIfDone() {
    if (thread_.isStarted() && !thread_.isRunning()) thread_.join();
  }
  // For the child of a fork.
  void disown() { thread_.disown(); }

 private:
  int run();

  BareThread thread_;
  BareThread::Form form_ = BareThread::Form::kThread;
  std::vector<os::Bytes> ranges_;
  std::atomic<bool> stop_{false};
  std::atomic<uint32_t> hasLetGoOfDescriptors_{0};
};

}  // namespace forkmark::libgc
