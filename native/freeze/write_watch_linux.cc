// The watch of a mapping that forkmark owns.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "freeze/userfault_watch.h"
#include "os/background_thread.h"
#include "os/move_pages.h"

namespace forkmark::os {
namespace {

constexpr size_t kEventBytes = 32;
constexpr int kFixedIfFree = 0x100000;  // MAP_FIXED_NOREPLACE

[[noreturn]] void refused(const char* call) {
  const std::error_code code(errno, std::generic_category());
  const bool isShortage = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
  constexpr const char* kNeeds =
      "; it needs Linux 6.7, and a seccomp profile that allows userfaultfd, which Docker's default "
      "does not";
  throw std::runtime_error(std::string(call) + " failed (" + code.message() + ")" +
                           (isShortage ? "" : kNeeds));
}

bool move(Bytes from, Bytes to, const char* fault) {
  return !failsByInjection(fault) && movePages(from, to);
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
    if (const char* call = watch_.open(UserfaultWatch::kMoveEvents)) refused(call);
    if (!registerMapping()) refused("UFFDIO_REGISTER");
    if (!watch_.scan(mapping.first(pageBytes()), {}, [](Bytes /*run*/) {})) refused("PAGEMAP_SCAN");
    watch_.unregisterRange(std::exchange(registered_, {}));
  }

  void take(Bytes range, const Visit& visit) override {
    if (!registerMapping() || !watch_.scan(range, {UserfaultWatch::kProtectMatching}, visit))
      visit(range);
  }

  // Protecting the pages again would cost a flush of the TLB for each call.
  void takeLast(Bytes range, const Visit& visit) override {
    if (registered_.empty() || !watch_.scan(range, {}, visit)) visit(range);
  }

  bool slowsWrites() const override { return true; }

  // In pieces, since the kernel keeps the mutator's mmap calls waiting meanwhile.
  void rest() override {
    constexpr size_t kPieceBytes = size_t{32} << 20;
    const Bytes range = std::exchange(registered_, {});
    for (size_t at = 0; at < range.size(); at += kPieceBytes) {
      const Bytes piece = range.subspan(at, std::min(kPieceBytes, range.size() - at));
      if (!watch_.unregisterRange(piece)) isTrusted_ = false;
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
  bool registerMapping() {
    if (registered_.empty() && isTrusted_ && watch_.registerRange(mapping_)) registered_ = mapping_;
    return !registered_.empty();
  }

  bool trade(Bytes twin, const Copy& copy) {
    if (!isTrusted_ || registered_.empty()) return false;
    if (!move(twin, spare_.bytes(), "moveTwin")) {
      mapAgainIfGone(spare_.bytes());
      return false;
    }
    const bool moved = move(mapping_, twin, "moveWatched");
    if (moved) registered_ = twin;
    const Bytes emptied = moved ? mapping_ : twin;
    if (!move(spare_.bytes(), emptied, "moveSpare")) {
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
      if (read(watch_.eventFd(), event.data(), event.size()) < 0) std::this_thread::yield();
    }
  }

  Bytes mapping_;
  // Holds the twin's pages in the middle of a trade.
  Mapping spare_;
  // Where the registered pages are, if anywhere.
  Bytes registered_;
  // False once a failure may have left protection where it does not belong.
  bool isTrusted_ = true;
  std::atomic<bool> isMoving_{false};
  UserfaultWatch watch_;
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
