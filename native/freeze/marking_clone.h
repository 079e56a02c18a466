// The life cycle of a forked clone that marks, for the Node heap and for libgc.so.1. POSIX only.
#pragma once

#include <optional>

#include "freeze/failure.h"
#include "freeze/watchdog.h"
#include "os/child.h"

namespace forkmark::freeze {

// The clone writes to mark bits that it shares with this process, so it never outlives this object.
class MarkingClone {
 public:
  struct Plan {
    os::ForkOptions options;
    uint32_t threadCount;
    // Runs in the clone, and returns its exit status.
    std::function<int()> mark;
    // A word in shared memory that `mark` changes for as long as it makes progress.
    const std::atomic<uint32_t>& heartbeat;
    // Makes `mark` return soon. It is the only way to end a clone that the OS refuses to kill.
    std::function<void()> askToStop;
  };

  // Forks. If the OS refuses, `forkError` has the errno, and the clone counts as ended.
  explicit MarkingClone(Plan plan);
  ~MarkingClone() { abandon(); }

  int forkError() const { return forkError_; }
  // Why the clone will do no more marking, if so. Never blocks.
  std::optional<Failure> failure();
  // Once its marks are accepted: reaps the clone if it has gone, and ends it if it has stalled.
  bool ended();
  // Returns once the clone can write no more marks.
  void abandon();
  os::Child& process() { return *process_; }

 private:
  const Plan plan_;
  int forkError_ = 0;
  std::optional<os::Child> process_;
  Watchdog watchdog_;
};

}  // namespace forkmark::freeze
