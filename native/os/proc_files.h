// What /proc tells of threads and mappings. Linux only.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/memory.h"

namespace forkmark::os {

struct Wait {
  bool isBlocked = false;
  // The word that it waits on, or 0 if it is in another call.
  uintptr_t futex = 0;
  bool isTimed = false;
  // For a condition variable or a semaphore, as opposed to a mutex.
  bool isForSignal = false;
  // In epoll, as an idle event loop is.
  bool isForEvents = false;
};

// `folder` is a thread's or a process's. Nothing if it has ended, or may not be looked at.
std::optional<Wait> waitOf(const std::string& folder);

// All its threads are sleeping or stopped, not running, ready to run or waiting for a disk.
bool isAsleep(int pid);

// This process's threads, oldest first. Throws if /proc does not show them.
std::vector<int> threadIds();

// The mappings under MADV_DONTFORK, apart from the arenas of forkmark's heaps. It may walk the page
// tables. Hold forkLock(), or another thread's loan may hide some.
std::vector<Bytes> rangesKeptFromForks();

struct SharedFileMapping {
  Bytes range;
  int64_t offset;
  std::string path;
};

// Those through which a store changes a file on a disk. Shared memory is left out.
std::vector<SharedFileMapping> writableSharedFileMappings();

}  // namespace forkmark::os
