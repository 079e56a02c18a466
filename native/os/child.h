// A forked copy of this process. POSIX only.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>

namespace forkmark::os {

// Held from advising memory for a fork until that advice is restored, since Workers fork too.
std::mutex& forkLock();

struct ForkOptions {
  // The body calls malloc, or more. It then gets the C library's fork, which takes and releases
  // the library's locks. Any other body may make only async-signal-safe calls.
  bool needsRuntime = false;
  // The one inherited descriptor that the body may use.
  int keepFd = -1;
  // The forking thread may end first, so the body must watch `parentGone()` on Linux too.
  bool outlivesThread = false;
  // The body lets go of inherited descriptors itself.
  bool sortsDescriptors = false;
};

// Owns a child: destroying it kills and reaps. So does exit(), which destroys nothing: process 1 of
// many containers would leave the orphan a zombie.
//
// The child starts with every signal blocked, so none of the parent's handlers ever runs in it. It
// then restores the default actions, leaves the terminal's process group, and lets go of inherited
// descriptors (under `needsRuntime` they lead to /dev/null instead). It is first in line for the
// out-of-memory killer. On Linux it dies with the thread that forked it; elsewhere its body must
// watch `parentGone()`.
class Child {
 public:
  // Runs `body` in the child, which then exits with its result. Throws std::system_error.
  Child(const ForkOptions& options, const std::function<int()>& body);
  // Sets `error` in place of throwing, and the child then counts as ended. After `expectSome` it
  // allocates only with `operator new`, so other threads may be stopped inside malloc.
  Child(const ForkOptions& options, const std::function<int()>& body, int& error);
  static void expectSome();
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  int pid() const { return pid_; }
  // Reaps without blocking. True once the child is gone, whoever reaped it.
  bool ended() { return reap(false); }
  void wait() { reap(true); }
  // False if the OS refuses, as it does once this process has changed its user.
  bool kill();
  // Kills and reaps. A child that cannot be killed gets a second to end by itself.
  void end();

  // For the child of a fork, to which this one is a stranger: it counts as ended.
  void disown() { ended_ = true; }

  // After the end: "was killed by signal 9", and so on.
  std::string fate() const;
  uint64_t cpuNs() const { return cpuNs_; }

  // In the child: whether the process that forked it has ended.
  static bool parentGone();

 private:
  class Roster;

  // Returns errno, or 0.
  int start(const ForkOptions& options, const std::function<int()>& body);
  bool reap(bool block);

  // Atomic for the thread that exits.
  std::atomic<int> pid_{0};
  std::atomic<bool> ended_{false};
  int status_ = -1;
  uint64_t cpuNs_ = 0;
};

// The parts of Child that differ between Linux and other systems.
namespace child_detail {
// Forks without running atfork handlers, and where possible without SIGCHLD or automatic reaping.
// A child that `needsNoDescriptor` has, where possible, no share in one that its parent closes.
int forkBare(bool needsNoDescriptor);
// Linux only. A child that shares its parent's descriptor table swaps it for an empty one, and then
// sets `done`. The kernel first copies the lowest 64 descriptors, and meanwhile the child holds
// their locks and ports. So the parent must wait before it lets the program close any.
bool letGoOfDescriptors(std::atomic<uint32_t>& done);
void awaitLettingGo(const std::atomic<uint32_t>& done);
// Extra flags that make wait4 see a child of forkBare.
int waitFlags();
void bindToParent(bool untilThreadEnds);
// Calls `visit` for every descriptor that may be open.
void forEachDescriptor(const std::function<void(int)>& visit);
// Linux only: for each entry of an open folder whose name is a number. Async-signal-safe.
void forEachNumberIn(int folder, const std::function<void(int)>& visit);
// False where there is no call that closes them in bulk.
bool closeAllExcept(int keepFd);
}  // namespace child_detail

}  // namespace forkmark::os
