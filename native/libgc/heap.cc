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

uint32_t Heap::takePages(unsigned kind, size_t count) {
  if (count > (settings.maxBytes - std::min(settings.maxBytes, pages.usedBytes())) / kPageBytes)
    return 0;
  return pages.take(kinds[kind].isScanned() ? Pages::kScanned : Pages::kPointerFree, count);
}

uint32_t Heap::lastListed(std::vector<uint32_t>& spans, unsigned kind, size_t sizeClass) const {
  for (; !spans.empty(); spans.pop_back()) {
    const uint32_t head = spans.back();
    const Page& page = pages.table()[head];
    if (pages.spans()[head].listed && page.kind == kind && page.sizeClass == sizeClass) return head;
  }
  return 0;
}

// A frozen page costs the same fault however little of it is free. So the fullest spans are used up
// first, and the emptiest are left for the time of a clone.
uint32_t Heap::takeSpan(unsigned kind, size_t sizeClass) {
  Roomy& roomy = roomy_[kind][sizeClass];
  const auto [granules, spanPages, slots] = kSizeClasses.classes[sizeClass];
  const uint32_t used = lastListed(roomy.mostlyUsed, kind, sizeClass);
  const bool avoidsFaults = isFrozen && kinds[kind].isScanned();
  if (used != 0 && !avoidsFaults) return used;
  if (const uint32_t head = lastListed(roomy.mostlyFree, kind, sizeClass)) return head;
  if (used != 0 && !pages.hasRun(Pages::kScanned, spanPages)) return used;
  const uint32_t head = takePages(kind, spanPages);
  if (head == 0) return used;
  const auto reciprocal = static_cast<uint32_t>(UINT32_MAX / (granules * kGranuleBytes) + 1);
  for (uint32_t page = head; page < head + spanPages; page++) {
    pages.touch(page);
    pages.table()[page] = {
        head, reciprocal, granules, static_cast<uint8_t>(kind), static_cast<uint8_t>(sizeClass),
        true};
  }
  pages.spans()[head] = {static_cast<uint16_t>(slots), 0, true};
  roomy.mostlyFree.push_back(head);
  return head;
}

void* Heap::takeList(unsigned kind, size_t sizeClass, size_t mostBytes) {
  const uint32_t head = takeSpan(kind, sizeClass);
  if (head == 0) return nullptr;
  const auto [granules, spanPages, slots] = kSizeClasses.classes[sizeClass];
  const size_t slotBytes = granules * kGranuleBytes;
  const Address start = pages.base() + head * kPageBytes;
  Span& span = pages.spans()[head];
  const size_t count = std::clamp<size_t>(mostBytes / slotBytes, 1, span.freeSlots);
  const bool zeroAtOnce = kinds[kind].zeroed && span.firstToTry + span.freeSlots == slots;
  const bool zeroEach = kinds[kind].zeroed && !zeroAtOnce;
  if (zeroAtOnce) std::memset(pointerTo(start + span.firstToTry * slotBytes), 0, count * slotBytes);

  uint64_t* const bits = pages.allocated() + head * kWordsPerPage;
  void* first = nullptr;
  void** link = &first;
  size_t granule = size_t{span.firstToTry} * granules;
  for (size_t left = count; left > 0;) {
    const size_t word = granule / 64;
    uint64_t taken = bits[word];
    for (; granule < 64 * (word + 1) && left > 0; granule += granules) {
      const uint64_t bit = uint64_t{1} << granule % 64;
      if ((taken & bit) != 0) continue;
      taken |= bit;
      left--;
      void** slot = pointerTo<void*>(start + granule * kGranuleBytes);
      if (zeroEach && granules <= 2) {
        slot[1] = slot[2 * granules - 2] = slot[2 * granules - 1] = nullptr;
      } else if (zeroEach) {
        std::memset(static_cast<void*>(slot), 0, slotBytes);
      }
      *link = static_cast<void*>(slot);
      link = slot;
    }
    bits[word] = taken;
  }
  *link = nullptr;
  span.firstToTry = granule / granules;
  span.freeSlots -= count;
  span.listed = span.freeSlots > 0;
  Roomy& roomy = roomy_[kind][sizeClass];
  for (std::vector<uint32_t>* spans : {&roomy.mostlyUsed, &roomy.mostlyFree}) {
    if (!span.listed && !spans->empty() && spans->back() == head) spans->pop_back();
  }
  claim(kind, count * slotBytes);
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
  pages.allocated()[head * kWordsPerPage] = 1;
  claim(kind, count * kPageBytes);
  return pointerTo(pages.base() + head * kPageBytes);
}

void Heap::claim(unsigned kind, size_t bytes) {
  // The maximum size also covers free memory that is still held, which may be in the other space.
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

bool Heap::isFree(Address address) const {
  const Address base = baseOf(address);
  return pages.contains(address) && (base == 0 || !isAllocated(base));
}

bool Heap::isDead(Address address) const {
  if (!pages.contains(address)) return false;
  const Address base = baseOf(address);
  return base == 0 || isUnreached(base) || !isAllocated(base);
}

// The bitmap's word is written only if it must be, since a clone may be clearing its other bits.
void Heap::spare(Address base) {
  const size_t offset = base - pages.base();
  if (isUnreached(base)) pages.unreached()[offset / kBytesPerWord] &= ~bitOf(offset);
}

void Heap::free(Address base) {
  const Page& page = *pages.find(base);
  const size_t offset = base - pages.base();
  pages.allocated()[offset / kBytesPerWord] &= ~bitOf(offset);
  spare(base);
  returnedBytes += page.bytes();
  slotsFreed(page.head, 1);
}

size_t Heap::sweep(const Extent& offsets) {
  const uint64_t* const dead = pages.unreached();
  size_t word = offsets.begin / kBytesPerWord;
  while (word < offsets.end / kBytesPerWord) {
    if (dead[word] == 0) {
      word++;
    } else {
      word = sweepSpan(pages.table()[word / kWordsPerPage].head);
    }
  }
  return word * kBytesPerWord;
}

// Returns the first word of the bitmaps after the span.
size_t Heap::sweepSpan(uint32_t head) {
  const Page page = pages.table()[head];
  const size_t first = head * kWordsPerPage;
  const size_t end = first + pagesOf(page) * kWordsPerPage;
  size_t count = 0;
  for (size_t word = first; word < (page.isLarge() ? first + 1 : end); word++) {
    if (const DisclaimProcedure keeps = kinds[page.kind].disclaim) {
      forEachBit(word, pages.unreached()[word], [&](Address object) {
        if (keeps(pointerTo(object)) != 0) spare(object);
      });
    }
    const uint64_t dead = std::exchange(pages.unreached()[word], 0);
    pages.allocated()[word] &= ~dead;
    count += std::popcount(dead);
    forEachBit(word, settings.stress ? dead : 0, [&page](Address object) {
      std::memset(pointerTo(object), kPoisonByte, std::min(page.bytes(), kMiB));
    });
  }
  sweptBytes += count * page.bytes();
  if (count > 0) slotsFreed(head, count);
  return end;
}

void Heap::slotsFreed(uint32_t head, size_t count) {
  const Page page = pages.table()[head];
  Span& state = pages.spans()[head];
  const size_t slots = kSizeClasses.classes[page.sizeClass].slots;
  if (page.isLarge() || state.freeSlots + count == slots) {
    state = {};
    pages.free(head, pagesOf(page));
    return;
  }
  state.freeSlots += count;
  state.firstToTry = 0;
  if (state.listed || state.freeSlots < slots / kRoomyShare) return;
  state.listed = true;
  Roomy& roomy = roomy_[page.kind][page.sizeClass];
  (state.freeSlots < slots / 2 ? roomy.mostlyUsed : roomy.mostlyFree).push_back(head);
}

}  // namespace forkmark::libgc
