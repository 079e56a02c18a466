// A clone in which V8 can go on running: what writes a heap snapshot, or runs a user's function.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/memory.h"
#include "snapshot/os/memory_bound.h"

namespace forkmark::capture {

// src/native/snapshot.ts has the same values.
enum class Activity : uint8_t {
  kWorking,
  kAsleep,
  kDeadlocked,  // It waits without a time-out, and has no other thread to wake it.
  kEnded,
};

// Destroying it kills and reaps.
class RuntimeClone {
 public:
  RuntimeClone() = default;
  virtual ~RuntimeClone() = default;
  RuntimeClone(const RuntimeClone&) = delete;
  RuntimeClone& operator=(const RuntimeClone&) = delete;

  virtual int pid() const = 0;
  virtual Activity poll() = 0;
  // A large clone takes a while to go, so waiting for it is a choice.
  virtual void kill(bool wait) = 0;
  // After the end: what the body returned, cut to a page, if it returned at all.
  virtual std::optional<std::string> reply() const = 0;
  virtual std::string fate() const = 0;
  // After the end: its last reading, if it had a bound.
  virtual os::MemoryTaken memoryTaken() const = 0;
};

struct CloneRequest {
  // The one descriptor that stays what it is in the clone.
  int keepFd;
  // Go ahead although a busy thread cannot be told from one of V8's.
  bool impatient;
  std::function<std::string()> body;
  // Any code may run there: it gets threads of its own, and keeps its open files.
  bool isFull = false;
  // Called shortly before the fork. Returns more ranges to lend to it.
  std::function<std::vector<os::Bytes>()> prepare = nullptr;
  // The clone exits once it has taken more memory than this. A full clone cannot have a bound.
  std::optional<uint64_t> mostBytes = std::nullopt;
};

// Null while V8's background threads are at work: ask again later. Throws the reason if this
// machine cannot do it.
std::unique_ptr<RuntimeClone> tryCloneRuntime(const CloneRequest& request);

bool canNameOpenFiles();
// Gives a name to a file that was opened without one. Throws where there are no such files.
void nameOpenFile(int fd, const std::string& path);

}  // namespace forkmark::capture
