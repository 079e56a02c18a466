#include "libgc/heap.h"

#include <cstring>

#include "libgc/variables.h"

namespace forkmark::libgc {
namespace {

// A span with less room than this share would cost a slow allocation for very few objects.
constexpr size_t kRoomyShare = 16;
constexpr int kPoisonByte = 0xdb;

size_t pagesOf(const Page& page) {
  return page.isLarge() ? page.granules / kPageGranules
                        : kSizeClasses.classes[page.sizeClass].spanPages;
}

}  // namespace

Heap::Heap() : states_(pages.count() * sizeof(SpanState)) {}

uint32_t Heap::takePages(unsigned kind, size_t count) {
  if (count > (settings.maxBytes - std::min(settings.maxBytes, pages.usedBytes())) / kPageBytes)
    return 0;
  return pages.take(kinds[kind].isScanned() ? Pages::kScanned : Pages::kPointerFree, count);
}

uint32_t Heap::takeSpan(unsigned kind, size_t sizeClass) {
  for (std::vector<uint32_t>& roomy = roomy_[kind][sizeClass]; !roomy.empty();) {
    const uint32_t head = roomy.back();
    roomy.pop_back();
    const Page& page = pages.table()[head];
    if (stateOf(head).listed && page.kind == kind && page.sizeClass == sizeClass) return head;
  }
  const auto [granules, spanPages, slots] = kSizeClasses.classes[sizeClass];
  const uint32_t head = takePages(kind, spanPages);
  if (head == 0) return 0;
  const auto reciprocal = static_cast<uint32_t>(UINT32_MAX / (granules * kGranuleBytes) + 1);
  for (uint32_t page = head; page < head + spanPages; page++) {
    pages.touch(page);
    pages.table()[page] = {
        head, reciprocal, granules, static_cast<uint8_t>(kind), static_cast<uint8_t>(sizeClass),
        true};
  }
  stateOf(head).freeSlots = slots;
  return head;
}

void* Heap::takeList(unsigned kind, size_t sizeClass) {
  const uint32_t head = takeSpan(kind, sizeClass);
  if (head == 0) return nullptr;
  const auto [granules, spanPages, slots] = kSizeClasses.classes[sizeClass];
  const size_t slotBytes = granules * kGranuleBytes;
  const Address span = pages.base() + head * kPageBytes;
  const size_t freeSlots = std::exchange(stateOf(head), {}).freeSlots;
  const bool zeroAtOnce = kinds[kind].zeroed && freeSlots == slots;
  const bool zeroEach = kinds[kind].zeroed && !zeroAtOnce;
  if (zeroAtOnce) std::memset(pointerTo(span), 0, spanPages * kPageBytes);

  uint64_t* const bits = pages.allocated() + head * Pages::kWordsPerPage;
  void* first = nullptr;
  void** link = &first;
  for (size_t granule = 0, end = size_t{slots} * granules; granule < end;) {
    const size_t word = granule / 64;
    const uint64_t taken = bits[word];
    uint64_t claimed = 0;
    for (; granule < std::min(end, 64 * (word + 1)); granule += granules) {
      claimed |= uint64_t{1} << granule % 64;
      if ((taken >> granule % 64 & 1) != 0) continue;
      void** slot = pointerTo<void*>(span + granule * kGranuleBytes);
      if (zeroEach && granules <= 2) {
        slot[1] = slot[2 * granules - 2] = slot[2 * granules - 1] = nullptr;
      } else if (zeroEach) {
        std::memset(static_cast<void*>(slot), 0, slotBytes);
      }
      *link = static_cast<void*>(slot);
      link = slot;
    }
    bits[word] = claimed;
  }
  *link = nullptr;
  claim(kind, freeSlots * slotBytes);
  return first;
}

void* Heap::takeLarge(unsigned kind, size_t bytes, Extent& stale) {
  if (bytes / kGranuleBytes > UINT32_MAX - kPageGranules) return nullptr;
  const size_t count = (bytes + kPageBytes - 1) / kPageBytes;
  const uint32_t head = takePages(kind, count);
  if (head == 0) return nullptr;
  stale = {};
  for (uint32_t page = head; page < head + count; page++) {
    if (pages.touch(page) && kinds[kind].zeroed) {
      stale.end = pages.base() + (page + size_t{1}) * kPageBytes;
      if (stale.begin == 0) stale.begin = stale.end - kPageBytes;
    }
    pages.table()[page] = {
        head, 0, static_cast<uint32_t>(count * kPageGranules), static_cast<uint8_t>(kind), 0, true};
  }
  pages.allocated()[head * Pages::kWordsPerPage] = 1;
  claim(kind, count * kPageBytes);
  return pointerTo(pages.base() + head * kPageBytes);
}

void Heap::claim(unsigned kind, size_t bytes) {
  // The limit covers what is free too, as in the other space.
  if (pages.heldBytes() > settings.maxBytes) pages.trimAll();
  claimedBytes += bytes;
  if (kinds[kind].isScanned()) claimedScannedBytes += bytes;
}

Address Heap::baseOf(Address address) const {
  const Page* page = pages.find(address);
  if (page == nullptr) return 0;
  const size_t start = page->startOf(address - pages.base());
  // The end of a span may be too short for a slot.
  const bool whole = start + page->bytes() <= (page->head + pagesOf(*page)) * kPageBytes;
  return whole ? pages.base() + start : 0;
}

bool Heap::isDead(Address address) const {
  if (address - pages.base() >= pages.reservedBytes()) return false;
  const Address base = baseOf(address);
  return base == 0 || hasBit(pages.unreached(), base) || !isAllocated(base);
}

void Heap::free(Address base, bool marksAreIn) {
  const Page& page = *pages.find(base);
  const size_t granule = (base - pages.base()) / kGranuleBytes;
  const uint64_t bit = uint64_t{1} << granule % 64;
  pages.allocated()[granule / 64] &= ~bit;
  if (marksAreIn) pages.unreached()[granule / 64] &= ~bit;
  returnedBytes += page.bytes();
  slotsFreed(page.head, 1);
}

size_t Heap::sweep(const Extent& offsets) {
  constexpr size_t kBytesPerWord = 64 * kGranuleBytes;
  const uint64_t* const dead = pages.unreached();
  size_t word = offsets.begin / kBytesPerWord;
  while (word < offsets.end / kBytesPerWord) {
    if (dead[word] == 0) {
      word++;
    } else {
      word = sweepSpan(pages.table()[word / Pages::kWordsPerPage].head);
    }
  }
  return word * kBytesPerWord;
}

// Returns the first word of the bitmaps after the span.
size_t Heap::sweepSpan(uint32_t head) {
  const Page page = pages.table()[head];
  const size_t first = head * Pages::kWordsPerPage;
  const size_t end = first + pagesOf(page) * Pages::kWordsPerPage;
  size_t count = 0;
  for (size_t word = first; word < (page.isLarge() ? first + 1 : end); word++) {
    const uint64_t dead = std::exchange(pages.unreached()[word], 0);
    pages.allocated()[word] &= ~dead;
    count += std::popcount(dead);
    for (uint64_t rest = settings.stress ? dead : 0; rest != 0; rest &= rest - 1) {
      const size_t granule = 64 * word + std::countr_zero(rest);
      std::memset(pointerTo(pages.base() + granule * kGranuleBytes), kPoisonByte,
                  std::min(page.bytes(), kMiB));
    }
  }
  sweptBytes += count * page.bytes();
  slotsFreed(head, count);
  return end;
}

void Heap::slotsFreed(uint32_t head, size_t count) {
  const Page page = pages.table()[head];
  SpanState& state = stateOf(head);
  const size_t slots = kSizeClasses.classes[page.sizeClass].slots;
  if (page.isLarge() || state.freeSlots + count == slots) {
    state = {};
    pages.free(head, pagesOf(page));
    return;
  }
  state.freeSlots += count;
  if (state.listed || state.freeSlots < slots / kRoomyShare) return;
  state.listed = true;
  roomy_[page.kind][page.sizeClass].push_back(head);
}

}  // namespace forkmark::libgc
