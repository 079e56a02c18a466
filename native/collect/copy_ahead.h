#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "collect/mirror.h"
#include "os/background_thread.h"

namespace forkmark::collect {

// Updates a mirror between cycles while the mutator runs, so that little is left for the pause.
// Does nothing where the OS does not report written pages. All calls come from the mutator.
class CopyAhead {
 public:
  explicit CopyAhead(Mirror& mirror);
  ~CopyAhead();

  // Returns once the thread has let go of the mirror, with the bytes it copied since `resume`.
  uint64_t suspend();
  void resume();
  // Keeps the thread off the mirror for a moment.
  std::unique_lock<std::mutex> hold();

 private:
  void run();
  size_t copyPass();
  uint64_t restNs(uint64_t passNs, size_t copiedBytes, uint64_t lastRestNs) const;

  Mirror& mirror_;
  // Held for one chunk at a time. It guards the mirror and the numbers below.
  std::mutex lock_;
  std::condition_variable changed_;
  // The mutator is waiting for the lock, which is not fair.
  std::atomic<bool> wanted_{false};
  bool suspended_ = false;
  bool closing_ = false;
  uint64_t copiedBytes_ = 0;
  uint64_t resumedAtNs_;
  // From the last `resume` but one to the capture after it.
  uint64_t lastGapNs_ = 0;
  std::optional<os::BackgroundThread> thread_;
};

}  // namespace forkmark::collect
