#include "libgc/pages.h"

#include <sys/mman.h>

#include "libgc/own_memory.h"
#include "libgc/variables.h"

namespace forkmark::libgc {
namespace {

// A shorter run is not worth a call to the OS, nor the splitting of a huge page.
constexpr uint32_t kLeastTrimmedPages = 16;

}  // namespace

// The first page of each space is never used, so that no run joins the two.
Pages::Pages() {
  spaces_[kScanned].top = 1;
  spaces_[kPointerFree].top = spaceBytes() / kPageBytes + 1;
  GC_least_plausible_heap_addr = pointerTo(base());
  GC_greatest_plausible_heap_addr = pointerTo(base() + 2 * spaceBytes() - 1);
}

// It takes the shortest run that is long enough, and of those the lowest, so that the chunks at the
// top can be given back.
uint32_t Pages::take(SpaceIndex index, size_t pages) {
  Space& space = spaces_[index];
  if (pages >= spaceBytes() / kPageBytes) return 0;
  const auto wanted = static_cast<uint32_t>(pages);
  std::pair run{0U, space.top};
  if (const auto fit = space.byLength.lower_bound({wanted, 0}); fit != space.byLength.end()) {
    run = *fit;
  } else if (auto last = runs_.lower_bound(space.top); last != runs_.begin()) {
    // A run that ends at the top need only grow.
    if (--last; last->first + last->second == space.top) run = {last->second, last->first};
  }
  const auto [length, first] = run;
  const uint32_t end = first + wanted;
  if (end >= (index + 1) * spaceBytes() / kPageBytes) return 0;
  if (!mapChunks(first, end)) {
    unmapEmptyChunks();
    if (!mapChunks(first, end)) return 0;
  }
  if (length > 0) removeRun(first, length);
  if (length > wanted) addRun(end, length - wanted);
  // A large object takes its own faults, as the program touches it.
  if (first + length == space.top && wanted < reservePages() / 2 && !hasRun(index, reservePages()))
    space.wantsReserve = true;
  space.top = std::max(space.top, end);
  for (uint32_t page = first; page < end; page++) chunkOf(page).usedPages++;
  usedPages_ += pages;
  return first;
}

std::vector<os::Bytes> Pages::growReserves() {
  std::vector<os::Bytes> chunks;
  for (Space& space : spaces_) {
    const uint32_t first = space.top;
    const auto whole = static_cast<uint32_t>(os::roundUp(first, kChunkPages));
    const uint32_t end = whole + reservePages();
    if (!std::exchange(space.wantsReserve, false) || end == whole ||
        end * kPageBytes / spaceBytes() != first * kPageBytes / spaceBytes() ||
        !mapChunks(first, end)) {
      continue;
    }
    for (uint32_t page = first; page < end; page++) touch(page);
    space.top = end;
    joinRuns(first, end);
    // The program starts at the other end, so the two take the same fault only where they meet.
    for (size_t at = end; at > whole; at -= kChunkPages)
      chunks.push_back(bytesAt({(at - kChunkPages) * kPageBytes, at * kPageBytes}));
  }
  return chunks;
}

// The mappings are accounted, so the OS refuses one that is larger than the machine.
bool Pages::mapChunks(uint32_t first, uint32_t end) {
  std::vector<Chunk>& chunks = spaceOf(first).chunks;
  const size_t spaceStart = first * kPageBytes / spaceBytes() * spaceBytes();
  const size_t last = ((end - 1) * kPageBytes - spaceStart) / kChunkBytes;
  const auto isMapped = [&](size_t chunk) {
    return chunk < chunks.size() && chunks[chunk].isMapped;
  };
  for (size_t from = (first * kPageBytes - spaceStart) / kChunkBytes; from <= last; from++) {
    if (isMapped(from)) continue;
    size_t to = from + 1;
    while (to <= last && !isMapped(to)) to++;
    const Extent offsets{spaceStart + from * kChunkBytes, spaceStart + to * kChunkBytes};
    const Extent addresses{base() + offsets.begin, base() + offsets.end};
    if (!mapAt(addresses, MAP_PRIVATE, settings.executable != 0)) return false;
    if (!cover(to * kChunkBytes) || !keepSpare(kMiB + (mappedBytes_ + offsets.bytes()) / 64)) {
      unmap(addresses);
      return false;
    }
    os::preferHugePages(bytesAt(offsets));
    mappedBytes_ += offsets.bytes();
    chunks.resize(std::max(chunks.size(), to));
    for (Chunk& chunk : std::span(chunks).subspan(from, to - from)) chunk.isMapped = true;
  }
  return true;
}

// Under a limit on addresses, this lets one space have what the other has finished with.
void Pages::unmapEmptyChunks() {
  const auto isEmpty = [](const Chunk& chunk) { return chunk.isMapped && chunk.usedPages == 0; };
  for (const SpaceIndex space : {kScanned, kPointerFree}) {
    for (const Extent& offsets : chunksWhere(space, isEmpty)) {
      unmap({base() + offsets.begin, base() + offsets.end});
      mappedBytes_ -= offsets.bytes();
      countAsClean(offsets.begin / kPageBytes, offsets.end / kPageBytes);
      for (size_t at = offsets.begin; at < offsets.end; at += kChunkBytes)
        chunkOf(at / kPageBytes).isMapped = false;
    }
  }
}

bool Pages::touch(uint32_t page) {
  if (std::exchange(table()[page].dirty, true)) return true;
  dirtyPages_++;
  chunkOf(page).dirtyPages++;
  return false;
}

void Pages::free(uint32_t first, size_t pages) {
  const auto end = static_cast<uint32_t>(first + pages);
  for (uint32_t page = first; page < end; page++) {
    table()[page] = {0, 0, 0, 0, 0, table()[page].dirty};
    chunkOf(page).usedPages--;
  }
  usedPages_ -= pages;
  joinRuns(first, end);
}

// Adds these free pages to the runs, as one run with their neighbours.
void Pages::joinRuns(uint32_t first, uint32_t end) {
  if (const auto after = runs_.find(end); after != runs_.end()) {
    const uint32_t length = after->second;
    removeRun(end, length);
    end += length;
  }
  if (auto before = runs_.lower_bound(first); before != runs_.begin()) {
    const auto [start, length] = *--before;
    if (start + length == first) {
      removeRun(start, length);
      first = start;
    }
  }
  addRun(first, end - first);
}

uint32_t Pages::trimBelow(uint32_t page, bool inPartToo) {
  const uint32_t leastPages = inPartToo ? kLeastTrimmedPages : kChunkPages;
  for (auto run = std::make_reverse_iterator(runs_.lower_bound(page)); run != runs_.rend(); ++run) {
    for (uint32_t end = std::min(run->first + run->second, page); end > run->first;) {
      const uint32_t first = std::max((end - 1) / kChunkPages * kChunkPages, run->first);
      if (end - first >= leastPages && chunkOf(first).dirtyPages > 0 && giveBack(first, end))
        return first;
      end = first;
    }
  }
  return 0;
}

void Pages::trimAll() {
  for (const auto& [first, pages] : runs_) {
    for (uint32_t at = first, end = 0; at < first + pages; at = end) {
      end = std::min(at / kChunkPages * kChunkPages + kChunkPages, first + pages);
      if (chunkOf(at).dirtyPages > 0) giveBack(at, end);
    }
  }
}

// The free pages lie in one chunk. False if none was held.
bool Pages::giveBack(uint32_t first, uint32_t end) {
  if (std::none_of(table() + first, table() + end, [](const Page& page) { return page.dirty; }))
    return false;
  const Extent offsets{first * kPageBytes, end * kPageBytes};
  os::discard(bytesAt(offsets));
  countAsClean(first, end);
  discardEntries(offsets);
  return true;
}

void Pages::countAsClean(uint32_t first, uint32_t end) {
  for (uint32_t page = first; page < end; page++) {
    if (!table()[page].dirty) continue;
    table()[page].dirty = false;
    dirtyPages_--;
    chunkOf(page).dirtyPages--;
  }
}

void Pages::addRun(uint32_t first, uint32_t pages) {
  runs_.emplace(first, pages);
  spaceOf(first).byLength.emplace(pages, first);
}

void Pages::removeRun(uint32_t first, uint32_t pages) {
  runs_.erase(first);
  spaceOf(first).byLength.erase({pages, first});
}

}  // namespace forkmark::libgc
