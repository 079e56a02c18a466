#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <vector>

#include "os/memory.h"
#include "snapshot/os/changing_calls.h"
#include "snapshot/os/foreign_paths.h"

namespace forkmark::os {
namespace {

// The headers that releases are built with lack these. The first is SECCOMP_FILTER_FLAG_SPEC_ALLOW,
// without which some kernels slow a filtered process down.
constexpr unsigned kAtFullSpeed = 4;
constexpr uint32_t kIoUringSetup = 425;
constexpr int kOpenAt2 = 437;
constexpr unsigned kRenameNoReplace = 1;
constexpr unsigned kRenameExchange = 2;
constexpr uint32_t kX32Bit = 0x40000000;

#if defined(__aarch64__)
constexpr uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#else
constexpr uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#endif

constexpr int kNone = -1;
constexpr uint32_t kChangingFlags = O_WRONLY | O_RDWR | O_TRUNC;

// Which of a call's arguments name a file that it changes. A rename has two such rows, since it
// deletes its target.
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
    {SYS_rename, kNone, 1, FileChange::kDelete},
#endif
    {SYS_openat, 0, 1, FileChange::kWrite, 2},
    {kOpenAt2, 0, 1, FileChange::kWrite},
    {SYS_truncate, kNone, 0, FileChange::kWrite},
    {SYS_unlinkat, 0, 1, FileChange::kDelete},
    {SYS_renameat, 0, 1, FileChange::kRename},
    {SYS_renameat, 2, 3, FileChange::kDelete},
    {SYS_renameat2, 0, 1, FileChange::kRename},
    {SYS_renameat2, 2, 3, FileChange::kDelete},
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
      answer(SECCOMP_RET_TRACE),
      load(offsetof(seccomp_data, nr)),
      skipUnless(BPF_JSET, kX32Bit, 1),
      answer(SECCOMP_RET_TRACE),
      // A ring's requests would pass unseen. Programs do without one, as on an older kernel.
      skipUnless(BPF_JEQ, kIoUringSetup, 1),
      answer(SECCOMP_RET_ERRNO | ENOSYS),
  };
  const auto hold = [&](int call, int flagsArgument, uint32_t flags) {
    if (flagsArgument == kNone) {
      filter.insert(filter.end(), {skipUnless(BPF_JEQ, call, 1), answer(SECCOMP_RET_TRACE)});
      return;
    }
    filter.insert(
        filter.end(),
        {skipUnless(BPF_JEQ, call, 4),
         load(offsetof(seccomp_data, args) + flagsArgument * sizeof(uint64_t)),
         skipUnless(BPF_JSET, flags, 1), answer(SECCOMP_RET_TRACE), answer(SECCOMP_RET_ALLOW)});
  };
  for (const PathArguments& row : kChangingCalls) hold(row.call, row.openFlags, kChangingFlags);
  // A process has only one tracer, so a debugger or a leak checker could not work.
  hold(SYS_ptrace, kNone, 0);
  hold(SYS_clone, 0, CLONE_UNTRACED);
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

}  // namespace

bool holdChangingCalls() {
  std::vector<sock_filter> filter = changeFilter();
  const sock_fprog program{static_cast<uint16_t>(filter.size()), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, kAtFullSpeed, &program) == 0;
}

bool canReadPaths() {
  std::byte byte{};
  return readMemory(getpid(), reinterpret_cast<uintptr_t>(&byte), {&byte, 1}) == 0;
}

void forEachChange(int pid, const HeldCall& call,
                   const std::function<void(const FileChange&)>& visit) {
  const auto number = static_cast<int>(call.number);
  const auto& arguments = call.arguments;
  if (call.architecture != kArchitecture || (number & kX32Bit) != 0 || number == SYS_ptrace ||
      number == SYS_clone) {
    return visit({});
  }
  for (const PathArguments& row : kChangingCalls) {
    if (row.call != number) continue;
    std::array<char, PATH_MAX + 1> path{};
    const int error = readMemory(pid, arguments[row.path],
                                 std::as_writable_bytes(std::span(path).first(PATH_MAX)));
    // The kernel refuses a bad address by itself, and a caller that has died changes nothing.
    if (error == EFAULT || error == ESRCH) continue;
    if (error != 0) return visit({});
    uint64_t flags = row.openFlags == kNone ? kChangingFlags : arguments[row.openFlags];
    if (number == kOpenAt2) {
      readMemory(pid, arguments[2], std::as_writable_bytes(std::span(&flags, 1)));
    }
    const bool makesNewFile = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
    if ((flags & kChangingFlags) == 0 || makesNewFile) continue;
    const bool isTarget = number == SYS_renameat2 && row.kind == FileChange::kDelete;
    if (isTarget && (arguments[4] & kRenameNoReplace) != 0) continue;
    const bool isSwapped = isTarget && (arguments[4] & kRenameExchange) != 0;
    const int folder = row.folder == kNone ? AT_FDCWD : static_cast<int>(arguments[row.folder]);
    PathBuffer found;
    const PathWalk walk =
        pathAsSeenBy(pid, folder, path.data(), row.kind == FileChange::kWrite, found);
    if (walk == PathWalk::kTooLong) return visit({});
    if (walk == PathWalk::kFound) visit({found.data(), isSwapped ? FileChange::kRename : row.kind});
  }
}

}  // namespace forkmark::os
