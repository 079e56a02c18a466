// Only the forking thread exists in a clone, so V8 survives the fork on three conditions:
//
// 1. No background thread is in the middle of work on this isolate (os/v8_threads.h).
// 2. V8's pages, which it keeps from forks, are lent to this one (os/inheritance.h).
// 3. Waking a thread that is gone does not wait for it (os/condition_wakes.h).
//
// A Worker can still hold a process-wide lock at the fork. That clone deadlocks, which poll()
// shows.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <stdexcept>

#include "os/child.h"
#include "os/condition_wakes.h"
#include "os/inheritance.h"
#include "os/posix_error.h"
#include "os/proc_files.h"
#include "os/v8_threads.h"
#include "snapshot/runtime_clone.h"

namespace forkmark::capture {
namespace {

// The completion record. An exit status proves nothing, and other code may reap the clone.
struct Reply {
  bool complete;
  std::array<char, 4095> text;
};

int runClone(const CloneRequest& request, Reply& reply) {
  const rlimit noCoreFile{0, 0};
  setrlimit(RLIMIT_CORE, &noCoreFile);
  os::disableConditionWakes();
  if (os::injectedFault("cloneDeadlock") != 0) {
    std::mutex held;
    held.lock();
    held.lock();
  }
  request.body().copy(reply.text.data(), reply.text.size() - 1);
  reply.complete = true;
  return 0;
}

class ForkedRuntime final : public RuntimeClone {
 public:
  explicit ForkedRuntime(const CloneRequest& request)
      : reply_(os::pageBytes(), 0, os::Sharing::kWithClones),
        child_({.needsRuntime = true, .keepFd = request.keepFd},
               [&] { return runClone(request, *reply_.as<Reply>()); }) {
    os::injectedFault("cloneDeadlock");  // The clone used it up in its own copy alone.
  }

  int pid() const override { return child_.pid(); }

  Activity poll() override {
    if (child_.ended()) return Activity::kEnded;
    if (!os::isAsleep(pid())) return Activity::kWorking;
    const auto wait = os::waitOf("/proc/" + std::to_string(pid()));
    return wait && wait->futex != 0 && !wait->isTimed ? Activity::kDeadlocked : Activity::kAsleep;
  }

  void kill(bool wait) override {
    if (wait) return child_.end();
    child_.kill();
  }

  std::optional<std::string> reply() const override {
    const Reply& reply = *reply_.as<Reply>();
    return reply.complete ? std::optional<std::string>(reply.text.data()) : std::nullopt;
  }

  std::string fate() const override { return child_.fate(); }

 private:
  os::Mapping reply_;
  os::Child child_;
};

void checkPlatform() {
#if !defined(__GLIBC__) || !(defined(__x86_64__) || defined(__aarch64__))
  throw std::runtime_error("it needs the GNU C library on x64 or arm64");
#endif
}

}  // namespace

std::unique_ptr<RuntimeClone> tryCloneRuntime(const CloneRequest& request) {
  checkPlatform();
  // Asked once first, so that a busy spell does not cost a walk of the page tables per try.
  if (!os::awaitIdleV8Threads(request.impatient)) return nullptr;
  // Declared first, so that a discarded clone is waited for outside the lock.
  std::unique_ptr<RuntimeClone> clone;
  const std::lock_guard lock(os::forkLock());
  const std::vector<os::Bytes> withheld = os::rangesKeptFromForks();
  // Not required: a driver's range is refused, and a Worker's may be gone by now. A clone that
  // lacks one of V8's dies, and has no completion record.
  const os::ForkLoan loan(withheld);
  const auto idle = os::awaitIdleV8Threads(request.impatient);
  if (!idle) return nullptr;
  clone = std::make_unique<ForkedRuntime>(request);
  if (idle->mayHaveEnded()) return nullptr;
  return clone;
}

bool canNameOpenFiles() { return access("/proc/self/fd", X_OK) == 0; }

void nameOpenFile(int fd, const std::string& path) {
  const std::string link = "/proc/self/fd/" + std::to_string(fd);
  if (linkat(AT_FDCWD, link.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    os::throwErrno("link");
  }
}

}  // namespace forkmark::capture
