// Linux's write watch, for the Node heap, for snapshots and for libgc.so.1: a userfaultfd whose
// write faults the kernel resolves by itself, read with PAGEMAP_SCAN. A page counts as written
// unless it is write-protected. See the kernel's admin-guide/mm/pagemap. The interface is that of
// Linux 6.7, which is newer than many C libraries' headers.
#pragma once

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "freeze/write_watch.h"
#include "os/pagemap.h"
#include "os/posix_error.h"
#include "os/seccomp.h"

namespace forkmark::os {

// Each call sets errno when it fails.
class UserfaultWatch {
 public:
  static constexpr uint64_t kMoveEvents = 1 << 2;       // UFFD_FEATURE_EVENT_REMAP
  static constexpr uint64_t kProtectMatching = 1 << 0;  // PM_SCAN_WP_MATCHING
  static constexpr uint64_t kWritten = 1 << 1;          // PAGE_IS_WRITTEN
  static constexpr uint64_t kPresent = 1 << 3;          // PAGE_IS_PRESENT
  static constexpr uint64_t kSwapped = 1 << 4;  // PAGE_IS_SWAPPED, or protected while absent

  // A page matches if, with the `inverted` categories flipped, it has all that are `required` and,
  // unless there are none, one of `anyOf`. The default takes the kernel's fastest loop.
  struct Query {
    uint64_t flags = 0, inverted = 0, required = kWritten, anyOf = 0;
  };

  // Returns the name of the call that failed, or null. No descriptor gets a number under
  // `lowestFd`.
  const char* open(uint64_t moreFeatures = 0, int lowestFd = 0) {
    static constinit SeccompProbe probe([] {
      UserfaultWatch().openUnprobed(0, 3);
      ioctl(-1, 0);
    });
    if (failsByInjection("writeWatch")) return "userfaultfd";
    if (probe.isSafe()) return openUnprobed(moreFeatures, lowestFd);
    errno = EPERM;
    return "userfaultfd";
  }

  bool isOpen() const { return static_cast<bool>(faults_); }
  int eventFd() const { return faults_.get(); }
  // Forgets the descriptors without closing them, for when their numbers may be someone else's.
  void disown() {
    faults_.release();
    pagemap_.release();
  }

  // UFFDIO_REGISTER, with UFFDIO_REGISTER_MODE_WP. Fails if another userfaultfd has the range.
  bool registerRange(Bytes range) const { return control<_IOWR(kApi, 0x00, Words<4>)>(range, 2); }
  // UFFDIO_UNREGISTER.
  bool unregisterRange(Bytes range) const { return control<_IOR(kApi, 0x01, Words<2>)>(range, 0); }
  // UFFDIO_WRITEPROTECT, with and without UFFDIO_WRITEPROTECT_MODE_WP.
  bool protect(Bytes range) const { return control<_IOWR(kApi, 0x06, Words<3>)>(range, 1); }
  bool unprotect(Bytes range) const { return control<_IOWR(kApi, 0x06, Words<3>)>(range, 0); }

  // Visits the runs of matching pages, in order. It fails unless the whole range is registered, and
  // pages may then have been protected and not visited.
  bool scan(Bytes range, const Query& query, const WriteWatch::Visit& visit) const {
    constexpr uint64_t kCheckRegistered = 1 << 1;  // PM_SCAN_CHECK_WPASYNC
    struct Run {
      uint64_t start, end, categories;
    };
    struct Scan {
      uint64_t size, flags, start, end, walkEnd, runs, runCount, mostPages;
      uint64_t inverted, required, anyOf, returned;
    } request{};
    std::array<Run, 512> runs;  // The kernel gathers this many in one walk.
    const auto first = reinterpret_cast<uintptr_t>(range.data());
    request.size = sizeof request;
    request.flags = query.flags | kCheckRegistered;
    request.end = first + range.size();
    request.runs = reinterpret_cast<uintptr_t>(runs.data());
    request.runCount = runs.size();
    request.inverted = query.inverted;
    request.required = query.required;
    request.anyOf = query.anyOf;
    request.returned = kWritten;
    for (request.start = first; request.start < request.end; request.start = request.walkEnd) {
      if (failsByInjection("scanWritten")) return false;
      const int count = ioctl(pagemap_.get(), _IOWR('f', 16, Scan), &request);  // PAGEMAP_SCAN
      if (count < 0 || request.walkEnd <= request.start) return false;
      for (const Run& run : std::span(runs).first(count))
        visit(range.subspan(run.start - first, run.end - run.start));
    }
    return true;
  }

 private:
  static constexpr uint64_t kApi = 0xAA;
  template <size_t kCount>
  using Words = std::array<uint64_t, kCount>;

  const char* openUnprobed(uint64_t moreFeatures, int lowestFd) {
    constexpr int kFlags = O_CLOEXEC | O_NONBLOCK | 1;  // UFFD_USER_MODE_ONLY needs no privilege.
    constexpr uint64_t kUnpopulatedAndAsync = 1 << 13 | 1 << 15;  // UFFD_FEATURE_WP_*
    const auto raised = [lowestFd](Descriptor fd) {
      if (!fd || fd.get() >= lowestFd) return fd;
      return Descriptor(fcntl(fd.get(), F_DUPFD_CLOEXEC, lowestFd));
    };
    Descriptor faults = raised(Descriptor(static_cast<int>(syscall(SYS_userfaultfd, kFlags))));
    if (!faults) return "userfaultfd";
    std::array<uint64_t, 3> api{kApi, kUnpopulatedAndAsync | moreFeatures, 0};
    if (ioctl(faults.get(), _IOWR(kApi, 0x3F, decltype(api)), &api) != 0) return "UFFDIO_API";
    pagemap_ = raised(openPagemap());
    if (!pagemap_) return "opening /proc/self/pagemap";
    faults_ = std::move(faults);
    return nullptr;
  }

  // The argument of each of these calls begins with a start, a length and, if it has one, a mode.
  template <auto kCall>
  bool control(Bytes range, uint64_t mode) const {
    Words<4> argument{reinterpret_cast<uintptr_t>(range.data()), range.size(), mode, 0};
    return ioctl(faults_.get(), kCall, &argument) == 0;
  }

  Descriptor faults_;
  Descriptor pagemap_;
};

}  // namespace forkmark::os
