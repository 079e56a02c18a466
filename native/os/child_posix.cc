#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "os/child.h"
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
  dropDescriptors(options);
  child_detail::bindToParent();
  if (Child::parentGone()) _exit(1);
  setpgid(0, 0);
  restoreDefaultSignals();
  _exit(body());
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

Child::Child(const ForkOptions& options, const std::function<int()>& body) {
  throwIfInjected("fork");
  const pid_t parent = getpid();
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pid_ = options.needsRuntime ? fork() : child_detail::forkBare();
  if (pid_ == 0) runChild(parent, options, body);
  const int code = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (pid_ < 0) throwErrno("fork", code);
}

Child::~Child() {
  kill();
  wait();
}

void Child::kill() {
  // Once other code has reaped the child, its id may belong to a stranger.
  if (!ended()) ::kill(pid_, SIGKILL);
}

bool Child::reap(bool block) {
  while (!ended_) {
    int status = 0;
    rusage usage{};
    const pid_t got =
        wait4(pid_, &status, child_detail::waitFlags() | (block ? 0 : WNOHANG), &usage);
    if (got == 0) break;
    if (got < 0 && errno == EINTR) continue;
    ended_ = true;
    if (got == pid_) {
      status_ = status;
      cpuNs_ = nsOf(usage.ru_utime) + nsOf(usage.ru_stime);
    }
  }
  return ended_;
}

std::string Child::fate() const {
  int status = status_;
  if (status == -1) return "ended and was reaped by other code";
  if (WIFSIGNALED(status)) return "was killed by signal " + std::to_string(WTERMSIG(status));
  return "exited with status " + std::to_string(WEXITSTATUS(status));
}

bool Child::parentGone() { return getppid() != forkingProcess; }

}  // namespace forkmark::os
