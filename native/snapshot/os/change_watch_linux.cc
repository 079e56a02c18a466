#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <span>
#include <thread>
#include <vector>

#include "os/clock.h"
#include "os/faults.h"
#include "os/memory.h"
#include "os/seccomp.h"
#include "snapshot/os/change_watch.h"
#include "snapshot/os/foreign_paths.h"

namespace forkmark::os {
namespace {

// The headers that releases are built with are older than these parts of seccomp.
struct Notice {
  uint64_t id;
  int32_t pid;
  uint32_t flags;
  seccomp_data call;
};
struct Verdict {
  uint64_t id;
  int64_t value = 0;
  int32_t error = 0;
  uint32_t flags = 1;  // SECCOMP_USER_NOTIF_FLAG_CONTINUE
};
constexpr auto kReceive = _IOWR('!', 0, Notice);
constexpr auto kSend = _IOWR('!', 1, Verdict);
constexpr uint32_t kNotify = 0x7fc00000;  // SECCOMP_RET_USER_NOTIF
// TSYNC, SPEC_ALLOW, NEW_LISTENER and TSYNC_ESRCH: every thread, at full speed, with a listener.
constexpr unsigned kFilterFlags = 1 | 4 | 8 | 16;
// WAIT_KILLABLE_RECV, of Linux 5.19: a signal cannot interrupt a call once it is being looked at.
constexpr unsigned kUninterrupted = 32;
// SET_FLAGS with SYNC_WAKE_UP, of Linux 6.6: the look begins at once, on the caller's core.
constexpr auto kSetFlags = _IOW('!', 4, uint64_t);
constexpr uint64_t kWakeOnSameCore = 1;
constexpr uint32_t kIoUringSetup = 425;
constexpr int kOpenAt2 = 437;
constexpr uint32_t kX32Bit = 0x40000000;

#if defined(__aarch64__)
constexpr uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#else
constexpr uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#endif

constexpr int kNone = -1;
constexpr uint32_t kChangingFlags = O_WRONLY | O_RDWR | O_TRUNC;

// Which of a call's arguments name a file that it changes. A rename has two such rows.
struct PathArguments {
  int call;
  int folder;
  int path;
  FileChange::Kind kind;
  int openFlags = kNone;
};

constexpr auto kChangingCalls = std::to_array<PathArguments>({
#ifdef SYS_open
    {SYS_open, kNone, 0, FileChange::kWrite, 1},
    {SYS_creat, kNone, 0, FileChange::kWrite},
    {SYS_unlink, kNone, 0, FileChange::kDelete},
    {SYS_rename, kNone, 0, FileChange::kRename},
    {SYS_rename, kNone, 1, FileChange::kRename},
#endif
    {SYS_openat, 0, 1, FileChange::kWrite, 2},
    {kOpenAt2, 0, 1, FileChange::kWrite},
    {SYS_truncate, kNone, 0, FileChange::kWrite},
    {SYS_unlinkat, 0, 1, FileChange::kDelete},
    {SYS_renameat, 0, 1, FileChange::kRename},
    {SYS_renameat, 2, 3, FileChange::kRename},
    {SYS_renameat2, 0, 1, FileChange::kRename},
    {SYS_renameat2, 2, 3, FileChange::kRename},
});

std::vector<sock_filter> changeFilter() {
  const auto load = [](size_t offset) -> sock_filter {
    return {BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<uint32_t>(offset)};
  };
  const auto skipUnless = [](uint16_t test, uint32_t value, uint8_t count) -> sock_filter {
    return {static_cast<uint16_t>(BPF_JMP | BPF_K | test), 0, count, value};
  };
  const auto answer = [](uint32_t action) -> sock_filter {
    return {BPF_RET | BPF_K, 0, 0, action};
  };
  std::vector<sock_filter> filter{
      load(offsetof(seccomp_data, arch)),
      {BPF_JMP | BPF_K | BPF_JEQ, 1, 0, kArchitecture},
      answer(kNotify),
      load(offsetof(seccomp_data, nr)),
      skipUnless(BPF_JSET, kX32Bit, 1),
      answer(kNotify),
      // A ring's requests would pass unseen. Programs do without one, as on an older kernel.
      skipUnless(BPF_JEQ, kIoUringSetup, 1),
      answer(SECCOMP_RET_ERRNO | ENOSYS),
  };
  for (const PathArguments& row : kChangingCalls) {
    if (row.openFlags == kNone) {
      filter.insert(filter.end(), {skipUnless(BPF_JEQ, row.call, 1), answer(kNotify)});
      continue;
    }
    filter.insert(
        filter.end(),
        {skipUnless(BPF_JEQ, row.call, 4),
         load(offsetof(seccomp_data, args) + row.openFlags * sizeof(uint64_t)),
         skipUnless(BPF_JSET, kChangingFlags, 1), answer(kNotify), answer(SECCOMP_RET_ALLOW)});
  }
  filter.push_back(answer(SECCOMP_RET_ALLOW));
  return filter;
}

// The read is split at a page's end, since the next page may be unmapped. Returns errno, or 0.
int readMemory(int pid, uint64_t address, std::span<std::byte> into) {
  const size_t first = std::min(into.size(), pageBytes() - address % pageBytes());
  const std::array<uint64_t, 4> pieces{address, first, address + first, into.size() - first};
  const iovec own{into.data(), into.size()};
  return syscall(SYS_process_vm_readv, pid, &own, 1, pieces.data(), 2, 0) > 0 ? 0 : errno;
}

void inspectCall(const Notice& notice, void (*inspect)(const FileChange&)) {
  const seccomp_data& call = notice.call;
  if (call.arch != kArchitecture || (call.nr & kX32Bit) != 0) return inspect({});
  for (const PathArguments& row : kChangingCalls) {
    if (row.call != call.nr) continue;
    std::array<char, PATH_MAX + 1> path{};
    const int error = readMemory(notice.pid, call.args[row.path],
                                 std::as_writable_bytes(std::span(path).first(PATH_MAX)));
    // The kernel refuses a bad address by itself, and a caller that has died changes nothing.
    if (error == EFAULT || error == ESRCH) continue;
    if (error != 0) return inspect({});
    uint64_t flags = row.openFlags == kNone ? kChangingFlags : call.args[row.openFlags];
    if (call.nr == kOpenAt2) {
      readMemory(notice.pid, call.args[2], std::as_writable_bytes(std::span(&flags, 1)));
    }
    const bool makesNewFile = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
    if ((flags & kChangingFlags) == 0 || makesNewFile) continue;
    const int folder = row.folder == kNone ? AT_FDCWD : static_cast<int>(call.args[row.folder]);
    const bool followsLink = row.kind == FileChange::kWrite;
    if (const auto found = pathAsSeenBy(notice.pid, folder, path.data(), followsLink)) {
      inspect({*found, row.kind});
    }
  }
}

std::atomic<int> watchingThread{0};

// Once the listener is closed, as it is when this process ends, every watched call fails.
void attend(int listener, void (*inspect)(const FileChange&)) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  watchingThread = static_cast<int>(threadId());
  while (true) {
    Notice notice{};
    if (syscall(SYS_ioctl, listener, kReceive, &notice) == 0) {
      inspectCall(notice, inspect);
      const Verdict goAhead{.id = notice.id};
      syscall(SYS_ioctl, listener, kSend, &goAhead);
    } else if (errno != EINTR && errno != ENOENT) {
      return;
    }
  }
}

int installFilter(const sock_fprog* program, unsigned moreFlags) {
  return static_cast<int>(
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, kFilterFlags | moreFlags, program));
}

bool canReadMemory() {
  std::byte byte{};
  return readMemory(getpid(), reinterpret_cast<uintptr_t>(&byte), {&byte, 1}) == 0;
}

constinit SeccompProbe filterProbe([] { canReadMemory(), installFilter(nullptr, 0); });

}  // namespace

void prepareChangeWatch() { filterProbe.isSafe(); }

bool watchFileChanges(void (*inspect)(const FileChange&)) {
  if (injectedFault("changeWatch") != 0 || !filterProbe.isSafe() || !canReadMemory()) return false;
  std::vector<sock_filter> filter = changeFilter();
  const sock_fprog program{static_cast<uint16_t>(filter.size()), filter.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return false;
  int listener = installFilter(&program, kUninterrupted);
  if (listener < 0) listener = installFilter(&program, 0);
  if (listener < 0) return false;
  syscall(SYS_ioctl, listener, kSetFlags, kWakeOnSameCore);
  std::thread(attend, listener, inspect).detach();
  return true;
}

int changeWatchThread() { return watchingThread; }

}  // namespace forkmark::os
