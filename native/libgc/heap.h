#pragma once

#include <vector>

#include "libgc/kinds.h"
#include "libgc/pages.h"

namespace forkmark::libgc {

// Hands out objects and takes them back. Nothing here starts a cycle. All calls are under the Lock.
class Heap {
 public:
  Pages pages;
  Kinds kinds;
  // The bytes ever handed out, to free lists too.
  size_t claimedBytes = 0;
  // The part of those that is in scanned objects.
  size_t claimedScannedBytes = 0;
  // The bytes that GC_free has made free.
  size_t returnedBytes = 0;
  // The bytes that sweeps have made free.
  size_t sweptBytes = 0;
  // What the program says that it has allocated and freed outside the heap.
  size_t outsideBytes = 0;
  size_t outsideFreedBytes = 0;
  // The bytes given to GC_free, some of which may be waiting for a mark to end.
  size_t explicitlyFreedBytes = 0;

  // Set while a clone shares the scanned space, so that a first write to a page copies it.
  bool isFrozen = false;

  // Free slots of one span, linked through their first words: at least one, and no more than fit
  // in `mostBytes`. Null if there is no room.
  void* takeList(unsigned kind, size_t sizeClass, size_t mostBytes);
  // Null if there is no room. `stale` is the part that the caller must zero.
  void* takeLarge(unsigned kind, size_t bytes, Extent& stale);

  // The object, or the free slot, that holds an address; otherwise 0. Needs no Lock.
  Address baseOf(Address address) const;
  const Kind& kindOf(Address base) const { return kinds[pages.find(base)->kind]; }
  bool isAllocated(Address base) const { return hasBit(pages.allocated(), base); }
  bool isUnreached(Address base) const { return hasBit(pages.unreached(), base); }
  // Whether the address is in the heap, and in no allocated object.
  bool isFree(Address address) const;
  // After a mark and until the sweep: whether the address is in the heap, and in no live object.
  bool isDead(Address address) const;
  // Begins to load what `isDead` will read.
  [[gnu::always_inline]] void prefetchState(Address address) const {
    if (!pages.contains(address)) return;
    const size_t offset = address - pages.base();
    __builtin_prefetch(pages.table() + offset / kPageBytes);
    __builtin_prefetch(pages.unreached() + offset / kBytesPerWord);
    __builtin_prefetch(pages.allocated() + offset / kBytesPerWord);
  }
  // Keeps an object from the sweep. No clone may be marking.
  void spare(Address base);
  // A clone that is marking must have reached the object, or never have seen it.
  void free(Address base);

  // Visits each allocated object of the kinds that `matches`, in the order of their addresses.
  template <class Matches, class Visit>
  void forEachObject(const Matches& matches, const Visit& visit) const {
    for (const auto space : {Pages::kScanned, Pages::kPointerFree}) {
      for (const Extent& offsets : pages.chunksInUse(space)) {
        for (size_t page = offsets.begin / kPageBytes; page < offsets.end / kPageBytes; page++) {
          if (pages.table()[page].head == 0 || !matches(kinds[pages.table()[page].kind])) continue;
          for (size_t word = page * kWordsPerPage; word < (page + 1) * kWordsPerPage; word++)
            forEachBit(word, pages.allocated()[word], visit);
        }
      }
    }
  }

  template <class Visit>
  void forEachOpaque(const Visit& visit) const {
    if (kinds.anyOpaque()) forEachObject([](const Kind& kind) { return kind.isOpaque; }, visit);
  }

  // Visits the address of each bit that is set in this word of a bitmap.
  template <class Visit>
  void forEachBit(size_t word, uint64_t bits, const Visit& visit) const {
    for (; bits != 0; bits &= bits - 1)
      visit(pages.base() + (64 * word + std::countr_zero(bits)) * kGranuleBytes);
  }

  // Frees the dead objects that start in these offsets, and in the rest of the last span among
  // them. Returns the offset up to which it has swept.
  size_t sweep(const Extent& offsets);

 private:
  bool hasBit(const uint64_t* bitmap, Address base) const {
    const size_t offset = base - pages.base();
    return (bitmap[offset / kBytesPerWord] & bitOf(offset)) != 0;
  }
  uint32_t takePages(unsigned kind, size_t count);
  uint32_t lastListed(std::vector<uint32_t>& spans, unsigned kind, size_t sizeClass) const;
  uint32_t takeSpan(unsigned kind, size_t sizeClass);
  void claim(unsigned kind, size_t bytes);
  size_t sweepSpan(uint32_t head);
  void slotsFreed(uint32_t head, size_t count);

  // The spans of one kind and class that have room. An entry may be out of date, so it is checked
  // when taken.
  struct Roomy {
    std::vector<uint32_t> mostlyUsed;
    std::vector<uint32_t> mostlyFree;
  };
  std::array<std::array<Roomy, kClassCount>, kMostKinds> roomy_;
};

}  // namespace forkmark::libgc
