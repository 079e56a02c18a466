// Only the forking thread exists in a clone, so V8 survives the fork on three conditions:
//
// 1. No background thread is in the middle of work on this isolate (os/v8_threads.h).
// 2. V8's pages, which it keeps from forks, are lent to this one (os/inheritance.h).
// 3. Waking a thread that is gone does not wait for it (os/condition_wakes.h). A full clone starts
//    those threads anew instead.
//
// A Worker can still hold a process-wide lock at the fork. That clone deadlocks, which poll()
// shows.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <stdexcept>

#include "os/child.h"
#include "os/inheritance.h"
#include "os/posix_error.h"
#include "os/proc_files.h"
#include "snapshot/edge_names.h"
#include "snapshot/os/change_watch.h"
#include "snapshot/os/condition_wakes.h"
#include "snapshot/os/descendants.h"
#include "snapshot/os/inherited_descriptors.h"
#include "snapshot/os/v8_threads.h"
#include "snapshot/runtime_clone.h"
#include "test_hooks.h"

namespace forkmark::capture {
namespace {

// The completion record. An exit status proves nothing, and other code may reap the clone.
struct Reply {
  bool complete;
  os::MemoryTaken taken;
  std::array<char, 4000> text;
};

// What a full clone takes over, where any other goes without.
class Bequest {
 public:
  explicit Bequest(const os::IdleSpell& idle) : pool_(idle) {
    for (size_t i = 0; i < kSignals.size(); i++) sigaction(kSignals[i], nullptr, &actions_[i]);
  }

  void accept(int keepFd) const {
    os::sortInheritedDescriptors(keepFd);
    for (size_t i = 0; i < kSignals.size(); i++) sigaction(kSignals[i], &actions_[i], nullptr);
    os::forkLock().unlock();
    pool_.start();
  }

 private:
  // Node's own: for WebAssembly's bounds checks, for child processes, and two that it ignores.
  static constexpr std::array kSignals{SIGSEGV, SIGCHLD, SIGPIPE, SIGXFSZ};

  os::V8PoolSeed pool_;
  std::array<struct sigaction, kSignals.size()> actions_{};
};

int runClone(const CloneRequest& request, const std::optional<Bequest>& bequest, Reply& reply) {
  const rlimit noCoreFile{0, 0};
  setrlimit(RLIMIT_CORE, &noCoreFile);
  if (bequest) {
    bequest->accept(request.keepFd);
  } else {
    os::disableConditionWakes();
    trimEdgeNames();
    if (request.mostBytes) os::boundMemory(*request.mostBytes, reply.taken);
  }
  test_hooks::runtimeForked(true);
  request.body().copy(reply.text.data(), reply.text.size() - 1);
  reply.complete = true;
  return 0;
}

class ForkedRuntime final : public RuntimeClone {
 public:
  ForkedRuntime(const CloneRequest& request, const std::optional<Bequest>& bequest)
      : reply_(os::pageBytes(), 0, os::Sharing::kWithClones),
        child_({.needsRuntime = true, .keepFd = request.keepFd, .sortsDescriptors = request.isFull},
               [&] {
                 if (request.isFull) descendants_.track();
                 return runClone(request, bequest, *reply_.as<Reply>());
               }) {
    test_hooks::runtimeForked(false);
  }

  ~ForkedRuntime() override { ForkedRuntime::kill(true); }

  int pid() const override { return child_.pid(); }

  Activity poll() override {
    if (child_.ended()) {
      descendants_.kill(pid());
      reapWatch();
      // Every later fork would have to copy it.
      text_ = reply();
      taken_ = memoryTaken();
      reply_ = {};
      return Activity::kEnded;
    }
    if (!os::isAsleep(pid())) return Activity::kWorking;
    const auto wait = os::waitOf("/proc/" + std::to_string(pid()));
    return wait && wait->futex != 0 && !wait->isTimed ? Activity::kDeadlocked : Activity::kAsleep;
  }

  void kill(bool wait) override {
    descendants_.kill(pid());
    if (!wait) return void(child_.kill());
    child_.end();
    reapWatch();
  }

  std::optional<std::string> reply() const override {
    if (reply_.bytes().empty()) return text_;
    const Reply& reply = *reply_.as<Reply>();
    return reply.complete ? std::optional<std::string>(reply.text.data()) : std::nullopt;
  }

  std::string fate() const override { return child_.fate(); }

  os::MemoryTaken memoryTaken() const override {
    return reply_.bytes().empty() ? taken_ : reply_.as<Reply>()->taken;
  }

 private:
  // Only once, since the clone's id may afterwards be another's.
  void reapWatch() {
    if (child_.ended() && !std::exchange(isWatchReaped_, true)) os::reapChangeWatch(pid());
  }

  os::Mapping reply_;
  os::Descendants descendants_;
  os::Child child_;
  std::optional<std::string> text_;
  os::MemoryTaken taken_;
  bool isWatchReaped_ = false;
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
  auto spell = os::awaitIdleV8Threads(request.impatient);
  if (!spell) return nullptr;
  const auto bequest = request.isFull ? std::optional<Bequest>(*spell) : std::nullopt;
  std::vector<os::Bytes> withheld;
  if (request.prepare) {
    withheld = request.prepare();
    // That may have set them to work, and they may map more pages.
    spell = os::awaitIdleV8Threads(request.impatient);
    if (!spell) return nullptr;
  }
  // Declared first, so that a discarded clone is waited for outside the lock.
  std::unique_ptr<RuntimeClone> clone;
  const std::lock_guard lock(os::forkLock());
  std::ranges::copy(os::rangesKeptFromForks(), std::back_inserter(withheld));
  // Not required: a driver's range is refused, and a Worker's may be gone by now. A clone that
  // lacks one of V8's dies, and has no completion record.
  const os::ForkLoan loan(withheld);
  if (!os::awaitIdleV8Threads(request.impatient) || spell->mayHaveEnded()) return nullptr;
  clone = std::make_unique<ForkedRuntime>(request, bequest);
  if (spell->mayHaveEnded()) return nullptr;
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
