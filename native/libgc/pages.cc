#include "libgc/pages.h"

#include <sys/mman.h>

#include <system_error>

#include "libgc/variables.h"

namespace forkmark::libgc {
namespace {

constexpr size_t kMostBytes = size_t{512} << 30;
constexpr size_t kLeastBytes = 64 * kMiB;
constexpr size_t kBytesPerBitmapByte = 8 * kGranuleBytes;
constexpr uint32_t kChunkPages = Pages::kChunkBytes / kPageBytes;

}  // namespace

Pages::Pages() {
  for (size_t bytes = kMostBytes; unreached_.bytes().empty(); bytes /= 2) {
    if (bytes < kLeastBytes) fail("the OS refuses the addresses for a heap");
    try {
      // Under a limit on addresses, as much again is left for the program.
      heap_ = os::Mapping();
      const os::Mapping left = bytes < kMostBytes ? os::Mapping(bytes) : os::Mapping();
      reserve(bytes);
    } catch (const std::system_error&) {
      table_ = os::Mapping();
      allocated_ = os::Mapping();
    }
  }
  os::preferHugePages(heap_.bytes());
  // A core dump would go through all these addresses. `take` adds those that come into use.
  for (const os::Mapping* each : {&heap_, &table_, &allocated_, &unreached_})
    madvise(each->as<void>(), each->bytes().size(), MADV_DONTDUMP);
  if (settings.executable &&
      mprotect(heap_.as<void>(), reservedBytes(), PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
    fail("GC_set_pages_executable: the OS refuses executable memory");
  }
  const auto half = static_cast<uint32_t>(count() / 2);
  spaces_ = {{{0, 1, half, 0, {}}, {half, half + 1, 2 * half - 1, 0, {}}}};
  GC_least_plausible_heap_addr = pointerTo(base());
  GC_greatest_plausible_heap_addr = pointerTo(base() + reservedBytes() - 1);
}

void Pages::reserve(size_t bytes) {
  heap_ = os::Mapping(bytes, kChunkBytes);
  table_ = os::Mapping(bytes / kPageBytes * sizeof(Page));
  allocated_ = os::Mapping(bytes / kBytesPerBitmapByte);
  unreached_ = os::Mapping(2 * bytes / kBytesPerBitmapByte, 0, os::Sharing::kWithClones);
}

void Pages::unshare() {
  const int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
  if (mmap(unreached(), unreached_.bytes().size(), PROT_READ | PROT_WRITE, flags, -1, 0) ==
      MAP_FAILED) {
    fail("the OS refuses the child of a fork mark bits of its own");
  }
}

const Page* Pages::find(Address address) const {
  const size_t offset = address - base();
  if (offset >= reservedBytes()) return nullptr;
  const Page& page = table()[offset / kPageBytes];
  return page.head == 0 ? nullptr : &page;
}

Extent Pages::extentOf(SpaceIndex space) const {
  return {spaces_[space].first * kPageBytes,
          os::roundUp(spaces_[space].top * kPageBytes, kChunkBytes)};
}

// The shortest run that is long enough, and of those the lowest, so that the top can be given back.
uint32_t Pages::take(SpaceIndex index, size_t pages) {
  Space& space = spaces_[index];
  if (pages >= space.end - space.first) return 0;
  const auto wanted = static_cast<uint32_t>(pages);
  uint32_t first = space.top;
  if (const auto fit = space.byLength.lower_bound({wanted, 0}); fit != space.byLength.end()) {
    const auto [length, start] = *fit;
    removeRun(start, length);
    if (length > wanted) addRun(start + wanted, length - wanted);
    first = start;
  } else {
    // A run that ends at the top need only grow.
    auto last = runs_.lower_bound(space.top);
    if (last != runs_.begin() && (--last, last->first + last->second == space.top))
      first = last->first;
    if (wanted > space.end - first) return 0;
    if (first < space.top) removeRun(first, space.top - first);
    space.top = first + wanted;
    if (space.top > space.dumpedEnd) dumpMore(space);
  }
  usedPages_ += pages;
  return first;
}

void Pages::dumpMore(Space& space) {
  constexpr size_t kStepPages = (size_t{1} << 30) / kPageBytes;
  space.dumpedEnd = std::min<size_t>(os::roundUp(space.top, kStepPages), space.first + count() / 2);
  const os::Bytes used = bytesAt({space.first * kPageBytes, space.dumpedEnd * kPageBytes});
  madvise(used.data(), used.size(), MADV_DODUMP);
}

bool Pages::touch(uint32_t page) {
  const bool wasDirty = std::exchange(table()[page].dirty, true);
  dirtyPages_ += wasDirty ? 0 : 1;
  return wasDirty;
}

// The first page of each space is never used, so no run joins the two.
void Pages::free(uint32_t first, size_t pages) {
  for (Page& page : std::span(table() + first, pages)) page = {0, 0, 0, 0, 0, page.dirty};
  usedPages_ -= pages;
  auto end = static_cast<uint32_t>(first + pages);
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

uint32_t Pages::trimBelow(uint32_t page) {
  for (auto run = std::make_reverse_iterator(runs_.lower_bound(page)); run != runs_.rend(); ++run) {
    uint32_t end = std::min(run->first + run->second, page) / kChunkPages * kChunkPages;
    for (; end >= run->first + kChunkPages; end -= kChunkPages) {
      const std::span chunk(table() + end - kChunkPages, kChunkPages);
      if (std::ranges::none_of(chunk, &Page::dirty)) continue;
      if (!os::giveBack(bytesAt({(end - kChunkPages) * kPageBytes, end * kPageBytes}))) return 0;
      countAsClean(chunk);
      return end - kChunkPages;
    }
  }
  return 0;
}

void Pages::trimAll() {
  for (const auto& [first, pages] : runs_) {
    const std::span run(table() + first, pages);
    if (std::ranges::none_of(run, &Page::dirty)) continue;
    os::discard(bytesAt({first * kPageBytes, (first + size_t{pages}) * kPageBytes}));
    countAsClean(run);
  }
}

void Pages::countAsClean(std::span<Page> pages) {
  for (Page& each : pages) dirtyPages_ -= std::exchange(each.dirty, false) ? 1 : 0;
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
