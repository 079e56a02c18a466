// A userfaultfd whose write faults the kernel resolves by itself, read with PAGEMAP_SCAN. A page
// counts as written unless it is write-protected. See the kernel's admin-guide/mm/pagemap.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "os/background_thread.h"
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
constexpr auto kUnregister = _IOR(kApi, 0x01, Span);          // UFFDIO_UNREGISTER
constexpr auto kScan = _IOWR('f', 16, Scan);                  // PAGEMAP_SCAN
constexpr int kUserModeOnly = 1;                              // so that it needs no privilege
constexpr uint64_t kUnpopulatedAndAsync = 1 << 13 | 1 << 15;  // UFFD_FEATURE_WP_*
constexpr uint64_t kMoveEvents = 1 << 2;                      // UFFD_FEATURE_EVENT_REMAP
constexpr size_t kEventBytes = 32;
constexpr int kDontUnmap = 4;                  // MREMAP_DONTUNMAP
constexpr int kFixedIfFree = 0x100000;         // MAP_FIXED_NOREPLACE
constexpr uint64_t kModeProtect = 1 << 1;      // UFFDIO_REGISTER_MODE_WP
constexpr uint64_t kProtectMatching = 1 << 0;  // PM_SCAN_WP_MATCHING
constexpr uint64_t kCheckRegistered = 1 << 1;  // PM_SCAN_CHECK_WPASYNC
constexpr uint64_t kWritten = 1 << 1;          // PAGE_IS_WRITTEN

uint64_t addressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
Span spanOf(Bytes range) { return {addressOf(range.data()), range.size()}; }

[[noreturn]] void refused(const char* call, const char* likelyCause) {
  const std::error_code code(errno, std::generic_category());
  const bool isShortage = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
  throw std::runtime_error(std::string(call) + " failed (" + code.message() + ")" +
                           (isShortage ? "" : likelyCause));
}

// The source stays mapped, or another thread could map something of its own into the gap.
bool movePages(Bytes from, Bytes to, const char* fault) {
  return !failsByInjection(fault) &&
         syscall(SYS_mremap, from.data(), from.size(), from.size(),
                 MREMAP_MAYMOVE | MREMAP_FIXED | kDontUnmap, to.data()) != -1;
}

// A move that fails may have unmapped its target. Nothing can go on without those addresses.
void mapAgainIfGone(Bytes range) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | kFixedIfFree;
  if (mmap(range.data(), range.size(), PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) {
    if (errno != EEXIST) std::abort();
    return;
  }
  preferHugePages(range);
  setInherited(range, false);
}

class ProtectionWatch final : public WriteWatch {
 public:
  explicit ProtectionWatch(Bytes mapping)
      : mapping_(mapping), spare_(watchableMapping(mapping.size(), 0)) {
    constexpr const char* kTooOld = "; it needs Linux 6.7";
    if (!failsByInjection("writeWatch")) {
      faults_ = Descriptor(
          static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | kUserModeOnly)));
    }
    if (!faults_) {
      refused("userfaultfd",
              "; it needs Linux 6.7, and a seccomp profile that allows the call, "
              "which Docker's default does not");
    }
    Handshake handshake{kApi, kUnpopulatedAndAsync | kMoveEvents, 0};
    if (ioctl(faults_.get(), kHandshake, &handshake) != 0) refused("UFFDIO_API", kTooOld);
    if (!enrol()) refused("UFFDIO_REGISTER", kTooOld);
    pagemap_ = Descriptor(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
    if (!pagemap_) refused("opening /proc/self/pagemap", "");
    if (!scan(mapping.first(pageBytes()), 0, [](Bytes /*run*/) {}))
      refused("PAGEMAP_SCAN", kTooOld);
    Span whole = spanOf(std::exchange(enrolled_, {}));
    ioctl(faults_.get(), kUnregister, &whole);
  }

  void take(Bytes range, const Visit& visit) override {
    if (!enrol() || !scan(range, kProtectMatching, visit)) visit(range);
  }

  // Protecting the pages again would cost a flush of the TLB for each call.
  void takeLast(Bytes range, const Visit& visit) override {
    if (enrolled_.empty() || !scan(range, 0, visit)) visit(range);
  }

  bool slowsWrites() const override { return true; }

  // In pieces, since the kernel keeps the mutator's mmap calls waiting meanwhile.
  void rest() override {
    constexpr size_t kPieceBytes = size_t{32} << 20;
    const Bytes range = std::exchange(enrolled_, {});
    for (size_t at = 0; at < range.size(); at += kPieceBytes) {
      Span piece = spanOf(range.subspan(at, std::min(kPieceBytes, range.size() - at)));
      if (ioctl(faults_.get(), kUnregister, &piece) != 0) isTrusted_ = false;
    }
  }

  bool tradePages(Bytes twin, const Copy& copy) override {
    // With move events on, the kernel moves whole page tables, and leaves their protection alone.
    // The price is that it waits until another thread has read the event.
    isMoving_ = true;
    // On any core: this one is free while the kernel waits.
    const bool traded =
        listener_.offer([this] { readEvents(); }, BackgroundThread::kNoTag, UINT32_MAX) &&
        trade(twin, copy);
    isMoving_ = false;
    return traded;
  }

 private:
  bool enrol() {
    Registration registration{spanOf(mapping_), kModeProtect, 0};
    if (enrolled_.empty() && isTrusted_ && ioctl(faults_.get(), kRegister, &registration) == 0) {
      enrolled_ = mapping_;
    }
    return !enrolled_.empty();
  }

  bool trade(Bytes twin, const Copy& copy) {
    if (!isTrusted_ || enrolled_.empty()) return false;
    if (!movePages(twin, spare_.bytes(), "moveTwin")) {
      mapAgainIfGone(spare_.bytes());
      return false;
    }
    const bool moved = movePages(mapping_, twin, "moveWatched");
    if (moved) enrolled_ = twin;
    const Bytes emptied = moved ? mapping_ : twin;
    if (!movePages(spare_.bytes(), emptied, "moveSpare")) {
      mapAgainIfGone(emptied);
      copy(moved ? twin : mapping_, emptied);
      giveBack(spare_.bytes());
      isTrusted_ = false;
    }
    return moved;
  }

  // Spins, since the mutator is waiting.
  void readEvents() {
    std::array<std::byte, kEventBytes> event;
    while (isMoving_) {
      if (read(faults_.get(), event.data(), event.size()) < 0) std::this_thread::yield();
    }
  }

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

  Bytes mapping_;
  // Holds the twin's pages in the middle of a trade.
  Mapping spare_;
  // Where the registered pages are, if anywhere.
  Bytes enrolled_;
  // False once a failure may have left protection where it does not belong.
  bool isTrusted_ = true;
  std::atomic<bool> isMoving_{false};
  Descriptor faults_;
  Descriptor pagemap_;
  // As many as the kernel gathers in one walk.
  std::array<Run, 512> runs_{};
  BackgroundThread listener_{"forkmark-watch"};
};

}  // namespace

// The kernel moves a GiB of pages at a time where both ranges are aligned to that.
Mapping watchableMapping(size_t size, size_t alignment) {
  constexpr size_t kGiB = size_t{1} << 30;
  constexpr size_t kHugePage = size_t{2} << 20;
  if (size >= kGiB) return Mapping(roundUp(size, kGiB), kGiB);
  return Mapping(size, std::max(alignment, kHugePage));
}

std::unique_ptr<WriteWatch> watchWrites(Bytes mapping) {
  return std::make_unique<ProtectionWatch>(mapping);
}

}  // namespace forkmark::os
