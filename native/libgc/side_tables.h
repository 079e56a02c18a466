// What the collector knows of each page and each object. These tables lie after the heap, and are
// mapped as far as the larger of its two spaces has grown.
//
// Two bitmaps have a bit for each granule, which counts at an object's first:
//
//   allocated   the object is the program's, or on a thread's free list
//   unreached   a mark starts by copying `allocated` here, and clears what it reaches
//
// So after a mark, `unreached` holds exactly what was allocated and dead at the capture, and the
// program may allocate meanwhile with no further care. Between cycles it is all zeros.
#pragma once

#include <atomic>

#include "libgc/address_space.h"
#include "libgc/size_classes.h"

namespace forkmark::libgc {

// The entry of a page that was never used is all zeros.
struct Page {
  // The first page of its span or large object. Page 0 is never used, so 0 means free.
  uint32_t head;
  // 2^32 over the slot's size, rounded up. It is 0 in a large object.
  uint32_t reciprocal;
  // The size of a slot, or of the large object.
  uint32_t granules;
  uint8_t kind;
  uint8_t sizeClass;
  // Whether the page may hold anything but zeros.
  bool dirty;

  bool isLarge() const { return reciprocal == 0; }
  size_t bytes() const { return granules * kGranuleBytes; }
  // Where the object starts that holds this offset, which lies in this page. 0 if it is free.
  size_t startOf(size_t offset) const {
    const size_t span = head * kPageBytes;
    return span + ((offset - span) * reciprocal >> 32) * bytes();
  }
};
static_assert(sizeof(Page) == 16);

// What the allocator knows of a span, at its first page. The marker never reads it.
struct alignas(8) Span {
  uint16_t freeSlots;
  // Every slot before this one is allocated.
  uint16_t firstToTry;
  // Whether the span is in the list of those with room.
  bool listed;
};

// A word of a bitmap covers this much of the heap.
inline constexpr size_t kBytesPerWord = 64 * kGranuleBytes;
inline constexpr size_t kWordsPerPage = kPageBytes / kBytesPerWord;
inline uint64_t bitOf(size_t offset) { return uint64_t{1} << offset / kGranuleBytes % 64; }

class SideTables {
 public:
  // Ends the program if the OS gives no addresses.
  SideTables();

  Address base() const { return window_.base; }
  size_t spaceBytes() const { return window_.spaceBytes; }
  // The tables can be read for this many bytes from the start of either space.
  size_t coveredBytes() const { return coveredBytes_.load(std::memory_order_acquire); }
  bool contains(Address address) const {
    return ((address - base()) & ~spaceBytes()) < coveredBytes();
  }

  Page* table() const { return pointerTo<Page>(startOf(kPages)); }
  Span* spans() const { return pointerTo<Span>(startOf(kSpans)); }
  uint64_t* allocated() const { return pointerTo<uint64_t>(startOf(kAllocated)); }
  // Clones share this one with the program.
  uint64_t* unreached() const { return pointerTo<uint64_t>(startOf(kUnreached)); }

  // For a cycle that ends without its sweep.
  void clearUnreached() const;
  // For the child of a fork, whose parent goes on using the shared bitmap.
  void unshare() const;

 protected:
  // False if the OS refuses.
  bool cover(size_t bytes);
  // Gives back the entries of these offsets, which hold nothing.
  void discardEntries(const Extent& offsets) const;

 private:
  enum Table { kPages, kSpans, kAllocated, kUnreached, kTableCount };

  // Each table has the room that a bitmap needs.
  Address startOf(size_t table) const { return base() + 2 * spaceBytes() / 128 * (128 + table); }
  Extent entriesOf(size_t table, const Extent& offsets) const;

  Window window_{};
  std::atomic<size_t> coveredBytes_{0};
};

}  // namespace forkmark::libgc
