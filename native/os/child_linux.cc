#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>

#include "os/child.h"
#include "os/posix_error.h"

namespace forkmark::os::child_detail {
namespace {

constexpr long kCloseRange = 436;  // Linux 5.9; the same number on every architecture

// What getdents64 writes. musl has no name for it.
struct FolderEntry {
  uint64_t inode;
  int64_t offset;
  uint16_t bytes;
  uint8_t type;
  char name;  // The first of its characters.
};

int cloneWith(long flags) { return static_cast<int>(syscall(SYS_clone, flags, 0, 0, 0, 0)); }

}  // namespace

// With no exit signal the child is invisible to SIGCHLD handlers and to a plain waitpid(-1).
// With a copy of the descriptor table, it would hold a file's lock or a port until it first ran.
int forkBare(bool needsNoDescriptor) {
  const bool shares = needsNoDescriptor && syscall(kCloseRange, ~0U, ~0U, 0) == 0;
  const int pid = failsByInjection("silentClone") ? -1 : cloneWith(shares ? CLONE_FILES : 0);
  // QEMU's user mode knows only the flags of a plain fork.
  if (pid < 0 && errno == EINVAL) return cloneWith(SIGCHLD);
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
  forEachNumberIn(folder, [folder, &visit](int fd) {
    if (fd != folder) visit(fd);
  });
  close(folder);
}

void forEachNumberIn(int folder, const std::function<void(int)>& visit) {
  alignas(FolderEntry) std::array<char, 4096> entries{};
  long bytes = 0;
  while ((bytes = syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0) {
    for (long at = 0; at < bytes;) {
      const auto* entry = reinterpret_cast<const FolderEntry*>(entries.data() + at);
      int number = -1;
      std::from_chars(&entry->name, entries.data() + at + entry->bytes, number);
      if (number >= 0) visit(number);
      at += entry->bytes;
    }
  }
}

bool closeAllExcept(int keepFd) {
  if (keepFd > 0 && syscall(kCloseRange, 0, keepFd - 1, 0) != 0) return false;
  return syscall(kCloseRange, keepFd + 1, ~0U, 0) == 0;
}

}  // namespace forkmark::os::child_detail
