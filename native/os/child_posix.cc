#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <set>

#include "os/child.h"
#include "os/clock.h"
#include "os/posix_error.h"

namespace forkmark::os {
namespace {

pid_t forkingProcess = 0;  // Set in the child alone.

void dropDescriptors(const ForkOptions& options) {
  if (!options.needsRuntime && child_detail::closeAllExcept(options.keepFd)) return;
  // Node aborts when it finds one of its descriptors closed.
  const int null = options.needsRuntime ? open("/dev/null", O_RDWR) : -1;
  const int keepFd = options.keepFd;
  child_detail::forEachDescriptor([null, keepFd](int fd) {
    if (fd == keepFd || fd == null) return;
    if (null < 0) {
      close(fd);
    } else if (fcntl(fd, F_GETFD) >= 0) {
      dup2(null, fd);
    }
  });
}

void restoreDefaultSignals() {
  // Ignoring a signal discards a pending one, such as a Ctrl-C that came before setpgid.
  (void)signal(SIGINT, SIG_IGN);
  for (int number = 1; number < NSIG; number++) (void)signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

[[noreturn]] void runChild(pid_t parent, const ForkOptions& options,
                           const std::function<int()>& body) noexcept {
  forkingProcess = parent;
  if (!options.sortsDescriptors) dropDescriptors(options);
  child_detail::bindToParent(!options.outlivesThread);
  if (Child::parentGone()) _exit(1);
  setpgid(0, 0);
  restoreDefaultSignals();
  _exit(body());
}

bool sendKill(pid_t pid) { return !failsByInjection("kill") && kill(pid, SIGKILL) == 0; }

// 0 while the child runs. The one error that can remain is ECHILD: other code has reaped it.
pid_t waitFor(pid_t pid, bool block, int* status = nullptr, rusage* usage = nullptr) {
  while (true) {
    const pid_t got = wait4(pid, status, child_detail::waitFlags() | (block ? 0 : WNOHANG), usage);
    if (got >= 0 || errno != EINTR) return got;
  }
}

uint64_t nsOf(const timeval& time) {
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 +
         static_cast<uint64_t>(time.tv_usec) * 1000;
}

}  // namespace

std::mutex& forkLock() {
  static std::mutex lock;
  return lock;
}

// Every Child of this process, on any thread.
class Child::Roster {
 public:
  // Never destroyed: other threads run on during exit().
  static Roster& instance() {
    static auto* const roster = new Roster;
    return *roster;
  }

  void add(const Child* child) {
    const std::lock_guard guard(lock_);
    children_.insert(child);
    isEmpty_ = false;
  }

  void remove(const Child* child) {
    const std::lock_guard guard(lock_);
    children_.erase(child);
    isEmpty_ = children_.empty();
  }

 private:
  Roster() {
    if (std::atexit([] { instance().endAll(); }) != 0) throwErrno("atexit", ENOMEM);
  }

  // By id, since another thread may be using the objects. It will find them reaped by other code.
  void endAll() {
    // A sandbox may kill for getpid, so a process with no children does not ask.
    if (isEmpty_ || getpid() != owner_) return;
    const std::lock_guard guard(lock_);
    for (const Child* child : children_) {
      const int pid = child->pid_;
      if (pid <= 0 || child->ended_ || waitFor(pid, false) != 0) continue;
      if (sendKill(pid)) waitFor(pid, true);
    }
  }

  const pid_t owner_ = getpid();
  std::mutex lock_;
  std::set<const Child*> children_;
  std::atomic<bool> isEmpty_{true};
};

Child::Child(const ForkOptions& options, const std::function<int()>& body) {
  if (const int error = start(options, body)) throwErrno("fork", error);
}

Child::Child(const ForkOptions& options, const std::function<int()>& body, int& error) {
  error = start(options, body);
  ended_ = error != 0;
}

void Child::expectSome() { Roster::instance(); }

int Child::start(const ForkOptions& options, const std::function<int()>& body) {
  if (const int code = injectedFault("fork")) return code;
  // First, since nothing may throw once there is a child.
  Roster::instance().add(this);
  const pid_t parent = getpid();
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pid_ = options.needsRuntime ? fork() : child_detail::forkBare(options.keepFd < 0);
  if (pid_ == 0) runChild(parent, options, body);
  const int code = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (pid_ > 0) return 0;
  Roster::instance().remove(this);
  return code;
}

Child::~Child() {
  end();
  Roster::instance().remove(this);
}

// Once other code has reaped the child, its id may belong to a stranger.
bool Child::kill() { return ended() || sendKill(pid_); }

void Child::end() {
  if (kill()) return wait();
  for (int ms = 0; ms < 1000 && !ended(); ms++) sleepNs(1'000'000);
}

bool Child::reap(bool block) {
  if (ended_) return true;
  int status = 0;
  rusage usage{};
  const pid_t got = waitFor(pid_, block, &status, &usage);
  if (got == pid_) {
    status_ = status;
    cpuNs_ = nsOf(usage.ru_utime) + nsOf(usage.ru_stime);
  }
  ended_ = got != 0;
  return ended_;
}

std::string Child::fate() const {
  int status = status_;
  if (!ended_) return "could not be killed";
  if (status == -1 && forkingProcess != 0) return "belongs to the parent of this clone";
  if (status == -1) return "ended and was reaped by other code";
  if (WIFSIGNALED(status)) {
    const int signal = WTERMSIG(status);
    if (signal == SIGXFSZ) return "reached the limit on a file's size (ulimit -f)";
    if (signal == SIGXCPU) return "reached the limit on CPU time (ulimit -t)";
    return "was killed by signal " + std::to_string(signal);
  }
  return "exited with status " + std::to_string(WEXITSTATUS(status));
}

bool Child::parentGone() { return getppid() != forkingProcess; }

}  // namespace forkmark::os
