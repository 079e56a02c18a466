// Holds up each system call that would change a file by its path, until a tracer has looked at it.
// A seccomp filter does that, so it also holds for static programs and for every descendant, and
// cannot be undone. Linux only.
//
// The filter's own listener would need no tracer. But a signal can interrupt the wait for one, so
// that opening or deleting a file fails with EINTR, which programs do not expect.
#pragma once

#include <optional>
#include <string>

#include "snapshot/os/changing_calls.h"

namespace forkmark::os {

// It is called on another thread, while the caller stays held, and must end the process.
struct Objection {
  void (*refuse)(const std::string& path);
  const std::string* path;
};

// It runs in the tracer, which shares this process's memory. It must not allocate or lock, since a
// thread that waits for the tracer may hold any lock.
using InspectChange = std::optional<Objection> (*)(const FileChange& change);

// In the parent, so that its clones need not each find out whether trying would be fatal.
void prepareChangeWatch();

// Watches the calling thread, and the threads and processes that come from it. False before Linux
// 5.3, and in a process that is traced already or may not be.
bool watchFileChanges(InspectChange inspect);

// In the parent, once the clone has ended. The tracer is the parent's child too, since process 1 of
// many containers would leave an orphan a zombie.
void reapChangeWatch(int clonePid);

}  // namespace forkmark::os
