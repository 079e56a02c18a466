// Holds up each system call that would change a file by its path, until a thread of this process
// has looked at it. A seccomp filter does that, so it also holds for static programs and for every
// descendant, and cannot be undone. Linux only.
#pragma once

#include <string>

namespace forkmark::os {

struct FileChange {
  enum Kind { kWrite, kDelete, kRename };

  // A path that leads this process to the caller's file. It is empty if the call cannot be read, as
  // that of a 32-bit program or of one that forbids debugging.
  std::string path;
  Kind kind = kWrite;
};

// In the parent, so that its clones need not each find out whether trying would be fatal.
void prepareChangeWatch();

// The call goes ahead once `inspect` returns. False before Linux 5.7, and in a process that some
// other listener watches already.
bool watchFileChanges(void (*inspect)(const FileChange& change));

// The id of the thread that calls `inspect`, or 0.
int changeWatchThread();

}  // namespace forkmark::os
