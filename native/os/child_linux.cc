#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>

#include "os/child.h"
#include "os/clock.h"
#include "os/posix_error.h"
#include "os/raw_syscall.h"
#include "os/threads.h"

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

// With no exit signal the child is invisible to SIGCHLD handlers and to a plain waitpid(-1). A
// debugger would take such a child for a thread, so it is kept from that too.
int forkSilently(long flags) {
  const int pid = failsByInjection("silentClone") ? -1 : cloneWith(flags | CLONE_UNTRACED);
  // QEMU's user mode knows only the flags of a plain fork.
  return pid < 0 && errno == EINVAL ? cloneWith(SIGCHLD) : pid;
}

}  // namespace

// The child shares the descriptor table, since a copy of a large one is slow to make and to close.
int forkBare(bool needsNoDescriptor) {
  if (!needsNoDescriptor || syscall(kCloseRange, ~0U, ~0U, 0) != 0) return forkSilently(0);
  void* const page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return -1;
  auto& hasLetGo = *new (page) std::atomic<uint32_t>(0);
  const int pid = forkSilently(CLONE_FILES);
  const int error = errno;
  if (pid == 0 && !letGoOfDescriptors(hasLetGo)) _exit(1);
  if (pid > 0) awaitLettingGo(hasLetGo);
  munmap(page, 1);
  errno = error;
  return pid;
}

bool letGoOfDescriptors(std::atomic<uint32_t>& done) {
  constexpr int kUnshare = 2;  // CLOSE_RANGE_UNSHARE
  const bool isEmpty = rawSyscall(kCloseRange, 0, ~0U, kUnshare) == 0;
  done = 1;
  wakeWord(done);
  return isEmpty;
}

// The child usually needs some tens of microseconds on another core, and a sleep would add as much
// again, so this spins first. It gives up after a second, in case the child was killed or stopped.
void awaitLettingGo(const std::atomic<uint32_t>& done) {
  const uint64_t startNs = monotonicNs();
  while (done == 0 && monotonicNs() - startNs < 150'000) continue;
  for (int naps = 0; done == 0 && naps < 100; naps++) waitOnWord(done, 0, 10'000'000);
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
