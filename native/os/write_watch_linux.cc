// A userfaultfd whose write faults the kernel resolves by itself, read with PAGEMAP_SCAN. A page
// counts as written unless it is write-protected. See the kernel's admin-guide/mm/pagemap.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <string>

#include "os/descriptor.h"
#include "os/posix_error.h"
#include "os/write_watch.h"

namespace forkmark::os {
namespace {

// The kernel's interface as of Linux 6.7, which is newer than many C libraries' headers.
struct Span {
  uint64_t start, length;
};
struct Handshake {
  uint64_t api, features, ioctls;
};
struct Registration {
  Span span;
  uint64_t mode, ioctls;
};
struct Protection {
  Span span;
  uint64_t mode;
};
struct Scan {
  uint64_t size, flags, start, end, walkEnd, runs, runCount, mostPages;
  uint64_t inverted, required, anyOf, returned;
};
struct Run {
  uint64_t start, end, categories;
};

constexpr uint64_t kApi = 0xAA;
constexpr auto kHandshake = _IOWR(kApi, 0x3F, Handshake);     // UFFDIO_API
constexpr auto kRegister = _IOWR(kApi, 0x00, Registration);   // UFFDIO_REGISTER
constexpr auto kProtect = _IOWR(kApi, 0x06, Protection);      // UFFDIO_WRITEPROTECT
constexpr auto kScan = _IOWR('f', 16, Scan);                  // PAGEMAP_SCAN
constexpr int kUserModeOnly = 1;                              // so that it needs no privilege
constexpr uint64_t kUnpopulatedAndAsync = 1 << 13 | 1 << 15;  // UFFD_FEATURE_WP_*
constexpr uint64_t kModeProtect = 1 << 1;                     // UFFDIO_REGISTER_MODE_WP
constexpr uint64_t kProtectMatching = 1 << 0;                 // PM_SCAN_WP_MATCHING
constexpr uint64_t kCheckRegistered = 1 << 1;                 // PM_SCAN_CHECK_WPASYNC
constexpr uint64_t kWritten = 1 << 1;                         // PAGE_IS_WRITTEN

uint64_t addressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
Span spanOf(Bytes range) { return {addressOf(range.data()), range.size()}; }

[[noreturn]] void refused(const char* call, const char* likelyCause) {
  const std::error_code code(errno, std::generic_category());
  const bool isShortage = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
  throw std::runtime_error(std::string(call) + " failed (" + code.message() + ")" +
                           (isShortage ? "" : likelyCause));
}

class ProtectionWatch final : public WriteWatch {
 public:
  explicit ProtectionWatch(Bytes mapping) {
    constexpr const char* kTooOld = "; it needs Linux 6.7";
    if (!failsByInjection("writeWatch")) {
      faults_ = Descriptor(static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | kUserModeOnly)));
    }
    if (!faults_) {
      refused("userfaultfd",
              "; it needs Linux 6.7, and a seccomp profile that allows the call, "
              "which Docker's default does not");
    }
    Handshake handshake{kApi, kUnpopulatedAndAsync, 0};
    if (ioctl(faults_.get(), kHandshake, &handshake) != 0) refused("UFFDIO_API", kTooOld);
    Registration registration{spanOf(mapping), kModeProtect, 0};
    if (ioctl(faults_.get(), kRegister, &registration) != 0) refused("UFFDIO_REGISTER", kTooOld);
    pagemap_ = Descriptor(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
    if (!pagemap_) refused("opening /proc/self/pagemap", "");
    if (!scan(mapping.first(pageBytes()), 0, [](Bytes /*run*/) {}))
      refused("PAGEMAP_SCAN", kTooOld);
  }

  void take(Bytes range, const Visit& visit) override {
    if (!scan(range, kProtectMatching, visit)) visit(range);
  }

  // Protecting the pages again would cost a flush of the TLB for each call.
  void takeLast(Bytes range, const Visit& visit) override {
    if (!scan(range, 0, visit)) visit(range);
  }

  bool slowsWrites() const override { return true; }

  void rest(Bytes range) override {
    Protection none{spanOf(range), 0};
    ioctl(faults_.get(), kProtect, &none);
  }

 private:
  // After a failure, pages may have been protected and not visited.
  bool scan(Bytes range, uint64_t flags, const Visit& visit) {
    const auto [first, length] = spanOf(range);
    Scan request{};
    request.size = sizeof request;
    request.flags = flags | kCheckRegistered;
    request.end = first + length;
    request.runs = addressOf(runs_.data());
    request.runCount = runs_.size();
    // Asking for nothing else takes the kernel's fastest loop.
    request.required = request.returned = kWritten;
    for (request.start = first; request.start < request.end; request.start = request.walkEnd) {
      const int count =
          failsByInjection("scanWritten") ? -1 : ioctl(pagemap_.get(), kScan, &request);
      if (count < 0 || request.walkEnd <= request.start) return false;
      for (const Run& run : std::span(runs_).first(count)) {
        visit(range.subspan(run.start - first, run.end - run.start));
      }
    }
    return true;
  }

  Descriptor faults_;
  Descriptor pagemap_;
  // As many as the kernel gathers in one walk.
  std::array<Run, 512> runs_{};
};

}  // namespace

Mapping watchableMapping(size_t size, size_t alignment) { return Mapping(size, alignment); }

std::unique_ptr<WriteWatch> watchWrites(Bytes mapping) {
  return std::make_unique<ProtectionWatch>(mapping);
}

}  // namespace forkmark::os
