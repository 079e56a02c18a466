#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstring>

#include "os/child.h"

namespace forkmark::os::child_detail {
namespace {

constexpr long kCloseRange = 436;  // Linux 5.9; the same number on every architecture

}  // namespace

// With no exit signal the child is invisible to SIGCHLD handlers and to a plain waitpid(-1).
// With a copy of the descriptor table, it would hold a file's lock or a port until it first ran.
int forkBare(bool needsNoDescriptor) {
  const bool shares = needsNoDescriptor && syscall(kCloseRange, ~0U, ~0U, 0) == 0;
  const auto pid = static_cast<int>(syscall(SYS_clone, shares ? CLONE_FILES : 0, 0, 0, 0, 0));
  if (pid == 0 && shares && !takeEmptyDescriptorTable()) _exit(1);
  return pid;
}

bool takeEmptyDescriptorTable() {
  constexpr int kUnshare = 2;  // CLOSE_RANGE_UNSHARE
  return syscall(kCloseRange, 0, ~0U, kUnshare) == 0;
}

int waitFlags() { return __WALL; }

// All hints: a clone also ends when it sees parentGone(), its socket close or its work done.
void bindToParent(bool untilThreadEnds) {
  if (untilThreadEnds) prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "forkmark-clone");
  const int score = open("/proc/self/oom_score_adj", O_WRONLY);
  if (score < 0) return;
  [[maybe_unused]] const ssize_t written = write(score, "1000", 4);
  close(score);
}

void forEachDescriptor(const std::function<void(int)>& visit) {
  const int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
  if (folder < 0) {
    const long count = sysconf(_SC_OPEN_MAX);
    for (int fd = 0; fd < count; fd++) visit(fd);
    return;
  }
  alignas(dirent64) std::array<char, 4096> entries{};
  long bytes = 0;
  while ((bytes = syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0) {
    for (long at = 0; at < bytes;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      int fd = folder;
      std::from_chars(entry->d_name, entry->d_name + strlen(entry->d_name), fd);
      if (fd != folder) visit(fd);
      at += entry->d_reclen;
    }
  }
  close(folder);
}

bool closeAllExcept(int keepFd) {
  if (keepFd > 0 && syscall(kCloseRange, 0, keepFd - 1, 0) != 0) return false;
  return syscall(kCloseRange, keepFd + 1, ~0U, 0) == 0;
}

}  // namespace forkmark::os::child_detail
