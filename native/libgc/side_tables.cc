#include "libgc/side_tables.h"

#include <sys/mman.h>

#include "os/memory.h"

namespace forkmark::libgc {
namespace {

// The entries for this much of the heap fill whole pages of any size.
constexpr size_t kStepBytes = 32 * kMiB;

os::Bytes bytesOf(const Extent& addresses) {
  return {pointerTo<std::byte>(addresses.begin), addresses.bytes()};
}

}  // namespace

SideTables::SideTables() {
  for (const Window& window : likelyWindows()) {
    window_ = window;
    if (cover(1)) return;
  }
  fail("the OS refuses the addresses for a heap");
}

Extent SideTables::entriesOf(size_t table, const Extent& offsets) const {
  constexpr size_t kBitmapBytes = kWordsPerPage * sizeof(uint64_t);
  constexpr std::array kBytesPerPage{sizeof(Page), sizeof(Span), kBitmapBytes, kBitmapBytes};
  return {startOf(table) + offsets.begin / kPageBytes * kBytesPerPage[table],
          startOf(table) + offsets.end / kPageBytes * kBytesPerPage[table]};
}

// The tables grow by a quarter at least, since the kernel cannot join the mappings of the shared
// bitmap, and a process may have only so many.
bool SideTables::cover(size_t bytes) {
  const size_t from = coveredBytes();
  if (bytes <= from) return true;
  const size_t to =
      std::min(os::roundUp(std::max(bytes, from + from / 4), kStepBytes), spaceBytes());
  const auto pieceOf = [&](size_t index) {
    const size_t space = index % 2 * spaceBytes();
    return entriesOf(index / 2, {space + from, space + to});
  };
  for (size_t index = 0; index < size_t{2} * kTableCount; index++) {
    const int sharing = index / 2 == kUnreached ? MAP_SHARED : MAP_PRIVATE;
    if (mapAt(pieceOf(index), sharing | MAP_NORESERVE)) continue;
    while (index > 0) unmap(pieceOf(--index));
    return false;
  }
  coveredBytes_ = to;
  return true;
}

void SideTables::discardEntries(const Extent& offsets) const {
  for (size_t table = 0; table < kTableCount; table++) {
    const auto sharing = table == kUnreached ? os::Sharing::kWithClones : os::Sharing::kPrivate;
    const os::Bytes pages = os::wholePages(bytesOf(entriesOf(table, offsets)));
    if (!pages.empty()) os::giveBack(pages, sharing);
  }
}

void SideTables::clearUnreached() const {
  for (const size_t space : {size_t{0}, spaceBytes()}) {
    os::discard(bytesOf(entriesOf(kUnreached, {space, space + coveredBytes()})),
                os::Sharing::kWithClones);
  }
}

void SideTables::unshare() const {
  for (const size_t space : {size_t{0}, spaceBytes()}) {
    const Extent bits = entriesOf(kUnreached, {space, space + coveredBytes()});
    unmap(bits);
    if (!mapAt(bits, MAP_SHARED | MAP_NORESERVE))
      fail("the OS refuses the child of a fork mark bits of its own");
  }
}

}  // namespace forkmark::libgc
