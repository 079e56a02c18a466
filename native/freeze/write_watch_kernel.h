// A userfaultfd whose write faults the kernel resolves by itself, read with PAGEMAP_SCAN. A page
// counts as written unless it is write-protected. See the kernel's admin-guide/mm/pagemap.
// Linux only. The interface is that of 6.7, which is newer than many C libraries' headers.
#pragma once

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "os/descriptor.h"
#include "os/posix_error.h"
#include "freeze/write_watch.h"

namespace forkmark::os::userfault {

struct Span {
  uint64_t start, length;
};

inline constexpr uint64_t kApi = 0xAA;
inline constexpr uint64_t kMoveEvents = 1 << 2;       // UFFD_FEATURE_EVENT_REMAP
inline constexpr uint64_t kProtectMatching = 1 << 0;  // PM_SCAN_WP_MATCHING
inline constexpr uint64_t kWritten = 1 << 1;          // PAGE_IS_WRITTEN
inline constexpr uint64_t kPresent = 1 << 3;          // PAGE_IS_PRESENT
inline constexpr uint64_t kSwapped = 1 << 4;          // PAGE_IS_SWAPPED, or protected while absent

inline uint64_t addressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
inline Span spanOf(Bytes range) { return {addressOf(range.data()), range.size()}; }

// This and the four below set errno when they fail.
inline Descriptor create() {
  constexpr int kUserModeOnly = 1;  // so that it needs no privilege
  if (failsByInjection("writeWatch")) return {};
  return Descriptor(
      static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | kUserModeOnly)));
}

inline bool shakeHands(const Descriptor& faults, uint64_t moreFeatures) {
  constexpr uint64_t kUnpopulatedAndAsync = 1 << 13 | 1 << 15;  // UFFD_FEATURE_WP_*
  struct Handshake {
    uint64_t api, features, ioctls;
  } handshake{kApi, kUnpopulatedAndAsync | moreFeatures, 0};
  return ioctl(faults.get(), _IOWR(kApi, 0x3F, Handshake), &handshake) == 0;  // UFFDIO_API
}

// Fails if another userfaultfd has the range.
inline bool enrol(const Descriptor& faults, Bytes range) {
  constexpr uint64_t kModeProtect = 1 << 1;  // UFFDIO_REGISTER_MODE_WP
  struct Registration {
    Span span;
    uint64_t mode, ioctls;
  } registration{spanOf(range), kModeProtect, 0};
  return ioctl(faults.get(), _IOWR(kApi, 0x00, Registration), &registration) == 0;
}

inline bool withdraw(const Descriptor& faults, Bytes range) {
  Span span = spanOf(range);
  return ioctl(faults.get(), _IOR(kApi, 0x01, Span), &span) == 0;  // UFFDIO_UNREGISTER
}

inline bool protect(const Descriptor& faults, Bytes range) {
  constexpr uint64_t kModeProtect = 1 << 0;  // UFFDIO_WRITEPROTECT_MODE_WP
  struct Protection {
    Span span;
    uint64_t mode;
  } protection{spanOf(range), kModeProtect};
  return ioctl(faults.get(), _IOWR(kApi, 0x06, Protection), &protection) == 0;
}

// A page matches if, with the `inverted` categories flipped, it has all that are `required` and,
// unless there are none, one of `anyOf`.
struct Query {
  uint64_t flags = 0, inverted = 0, required = 0, anyOf = 0;
};

// Visits the runs of matching pages, in order. It fails unless the whole range is enrolled, and
// pages may then have been protected and not visited.
inline bool scan(const Descriptor& pagemap, Bytes range, const Query& query,
                 const WriteWatch::Visit& visit) {
  constexpr uint64_t kCheckEnrolled = 1 << 1;  // PM_SCAN_CHECK_WPASYNC
  struct Run {
    uint64_t start, end, categories;
  };
  struct Scan {
    uint64_t size, flags, start, end, walkEnd, runs, runCount, mostPages;
    uint64_t inverted, required, anyOf, returned;
  } request{};
  std::array<Run, 512> runs;  // As many as the kernel gathers in one walk.
  const auto [first, length] = spanOf(range);
  request.size = sizeof request;
  request.flags = query.flags | kCheckEnrolled;
  request.end = first + length;
  request.runs = addressOf(runs.data());
  request.runCount = runs.size();
  request.inverted = query.inverted;
  request.required = query.required;
  request.anyOf = query.anyOf;
  request.returned = kWritten;
  for (request.start = first; request.start < request.end; request.start = request.walkEnd) {
    if (failsByInjection("scanWritten")) return false;
    const int count = ioctl(pagemap.get(), _IOWR('f', 16, Scan), &request);  // PAGEMAP_SCAN
    if (count < 0 || request.walkEnd <= request.start) return false;
    for (const Run& run : std::span(runs).first(count)) {
      visit(range.subspan(run.start - first, run.end - run.start));
    }
  }
  return true;
}

}  // namespace forkmark::os::userfault
