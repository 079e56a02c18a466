#include "libgc/written_pages.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "os/inheritance.h"

namespace forkmark::libgc {
namespace {

// A program may count on getting the lowest descriptors. Past 63 the kernel's table would have to
// grow, which stalls a program with threads.
constexpr int kLowestFd = 48;

void ignore(const Extent& /*offsets*/) {}

long faultsOfThisThread() {
  rusage usage{};
  return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_minflt + usage.ru_majflt : -1;
}

}  // namespace

// To go by sharing, the kernel must say which pages this process alone maps. A page that has just
// been written is one such, so it serves as the test.
bool WrittenPages::prepare() {
  if (watch_.isOpen() || watch_.open(0, kLowestFd) == nullptr) return true;
  ++*sentinel_.as<std::atomic<int>>();
  os::PageEntries buffer;
  const auto entries = os::readPagemap(os::openPagemap(), sentinel_.bytes(), buffer);
  return !entries.empty() && entries[0].isExclusive();
}

// A chunk that is empty or new is not protected, and so will count as written. Pages that the
// kernel merges would be shared although written, so merging is switched off.
void WrittenPages::beforeFork() {
  if (goesBySharing()) return void(madvise(space().data(), space().size(), MADV_UNMERGEABLE));
  unstoppedBytes_ = SIZE_MAX;
  watch_.registerRange(space());
  for (const Extent& offsets : pages_.chunksInUse(Pages::kScanned)) scan(offsets, true, ignore);
}

void WrittenPages::afterFork() {
  ++*sentinel_.as<std::atomic<int>>();
  hasLostTrack_ = false;
}

os::Bytes WrittenPages::unstopped() const {
  return space().first(std::min(space().size(), unstoppedBytes_));
}

// One chunk in use stays watched, since `stop` would take a range with no mapping for a failure.
bool WrittenPages::stopSome() {
  constexpr size_t kPieceBytes = 32 * kMiB;
  if (goesBySharing()) return false;
  const std::vector<Extent> used = pages_.chunksInUse(Pages::kScanned);
  const os::Bytes rest = unstopped();
  if (used.empty() || rest.size() <= used.front().begin + kPieceBytes) return false;
  watch_.unregisterRange(rest.last(kPieceBytes));
  unstoppedBytes_ = rest.size() - kPieceBytes;
  return true;
}

// The program may have closed the descriptors, and opened files of its own in their place.
void WrittenPages::stop() {
  if (goesBySharing()) return;
  const os::Bytes rest = unstopped();
  const bool answers = watch_.registerRange(rest) && scan({0, os::pageBytes()}, false, ignore);
  if (!watch_.unregisterRange(rest) || !answers) disown();
}

void WrittenPages::disown() { watch_.disown(); }

bool WrittenPages::scan(const Extent& offsets, bool watchAgain, const Visit& visit) const {
  const os::UserfaultWatch::Query query{watchAgain ? os::UserfaultWatch::kProtectMatching : 0};
  return watch_.scan(pages_.bytesAt(offsets), query, [&](os::Bytes run) {
    const size_t begin = addressOf(run.data()) - pages_.base();
    visit({begin, begin + run.size()});
  });
}

// The usual cause of a failure is that the chunk was mapped after the capture.
void WrittenPages::take(const Extent& piece, const Visit& visit) const {
  if (scan(piece, true, visit)) return;
  if (watch_.registerRange(space())) scan(piece, true, ignore);
  visit(piece);
}

void WrittenPages::takeAll(const Visit& visit) {
  if (goesBySharing() && !hasLostTrack_) {
    hasLostTrack_ = !scanUnshared(visit) || hasForkedAgain();
    if (!hasLostTrack_) return;
  }
  for (const Extent& offsets : pages_.chunksInUse(Pages::kScanned)) {
    for (size_t at = offsets.begin; at < offsets.end; at += Pages::kChunkBytes) {
      const Extent chunk{at, at + Pages::kChunkBytes};
      if (goesBySharing() || !scan(chunk, false, visit)) visit(chunk);
    }
  }
}

// A system call costs as much as unprotecting a few more pages, so near neighbours share one.
void WrittenPages::allowWrites(const std::set<Address>& pages) const {
  constexpr size_t kMostGapBytes = 16 * kPageBytes;
  if (goesBySharing()) return;
  const auto end = pages.lower_bound(pages_.base() + space().size());
  for (auto page = pages.lower_bound(pages_.base()); page != end;) {
    Extent run{*page, *page};
    for (; page != end && *page - run.end <= kMostGapBytes; ++page) run.end = *page + kPageBytes;
    watch_.unprotect(os::coveringPages({pointerTo<std::byte>(run.begin), run.bytes()}));
  }
}

// The file is opened afresh, since the program may close descriptors that it does not know.
bool WrittenPages::scanUnshared(const Visit& visit) const {
  const os::Descriptor pagemap = os::openPagemap();
  const size_t pageBytes = os::pageBytes();
  os::PageEntries buffer;
  for (const Extent& offsets : pages_.chunksInUse(Pages::kScanned)) {
    for (size_t at = offsets.begin; at < offsets.end;) {
      const auto entries =
          os::readPagemap(pagemap, pages_.bytesAt({at, at + Pages::kChunkBytes}), buffer);
      if (entries.empty()) return false;
      for (const os::PageEntry entry : entries) {
        if (entry.isExclusive() || entry.isSwapped()) visit({at, at + pageBytes});
        at += pageBytes;
      }
    }
  }
  return true;
}

// A page that was written before another fork is shared again, with that child. The faults are
// counted once in vain, since counting may itself fault on the stack.
bool WrittenPages::hasForkedAgain() const {
  faultsOfThisThread();
  const long before = faultsOfThisThread();
  ++*sentinel_.as<std::atomic<int>>();
  return before < 0 || faultsOfThisThread() != before;
}

}  // namespace forkmark::libgc
