#include <sys/prctl.h>
#include <sys/wait.h>

#include <cerrno>
#include <charconv>
#include <csignal>

#include "os/child.h"
#include "os/lines.h"
#include "os/seccomp.h"

namespace forkmark::os {

std::optional<int> seccompFilterCount() {
  int count = 0;
  const bool isRead = forEachLine("/proc/thread-self/status", [&count](std::string_view line) {
    if (line.starts_with("Seccomp:")) count = line.ends_with('0') ? 0 : 1;
    if (line.starts_with("Seccomp_filters:"))
      std::from_chars(line.data() + line.find('\t') + 1, line.data() + line.size(), count);
  });
  return isRead ? std::optional(count) : std::nullopt;
}

bool SeccompProbe::isSafe() {
  if (verdict_ == kUnknown && seccompFilterCount() == 0) verdict_ = kSafe;
  if (verdict_ != kUnknown) return verdict_ == kSafe;
  // With every signal blocked, none of the program's handlers runs in the child.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int pid = child_detail::forkBare(false);
  if (pid == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    calls_();
    _exit(0);
  }
  int status = 0;
  if (pid > 0 && waitpid(pid, &status, child_detail::waitFlags()) == pid)
    verdict_ = status == 0 ? kSafe : kFatal;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return verdict_ == kSafe;
}

}  // namespace forkmark::os
