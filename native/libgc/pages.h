// The heap's addresses: one reservation, in which pages are handed out in runs.
//
// Its first half is the scanned space, and its second the pointer-free space, which a clone can do
// without. Two bitmaps have a bit for each granule, which counts at an object's first:
//
//   allocated   the object is the program's, or on a thread's free list
//   unreached   a mark starts by copying `allocated` here, and clears what it reaches
//
// So after a mark, `unreached` holds exactly what was allocated and dead at the capture. The
// program cannot name such an object, so it may allocate and free others meanwhile with no further
// care. A third bitmap, `limbo`, is the link pass's.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "libgc/size_classes.h"
#include "os/memory.h"

namespace forkmark::libgc {

// All zeros for a page that was never used.
struct Page {
  // The first page of its span or large object. Page 0 is never used, so 0 means free.
  uint32_t head;
  // 2^32 over the slot's size, rounded up. 0 in a large object.
  uint32_t reciprocal;
  // Of a slot, or of the large object.
  uint32_t granules;
  uint8_t kind;
  uint8_t sizeClass;
  // It may hold anything but zeros.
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

class Pages {
 public:
  enum SpaceIndex { kScanned, kPointerFree };
  static constexpr size_t kWordsPerPage = kPageGranules / 64;
  static constexpr size_t kChunkBytes = 2 * kMiB;

  // Ends the program if the OS gives no addresses.
  Pages();

  Address base() const { return addressOf(heap_.bytes().data()); }
  size_t reservedBytes() const { return heap_.bytes().size(); }
  size_t count() const { return reservedBytes() / kPageBytes; }
  Page* table() const { return table_.as<Page>(); }
  uint64_t* allocated() const { return allocated_.as<uint64_t>(); }
  uint64_t* unreached() const { return unreached_.as<uint64_t>(); }
  uint64_t* limbo() const { return unreached() + count() * kWordsPerPage; }
  // The page of an address in an object or a free slot; otherwise null.
  const Page* find(Address address) const;

  // The offsets that a space has ever used, in whole chunks.
  Extent extentOf(SpaceIndex space) const;
  os::Bytes bytesAt(const Extent& offsets) const {
    return heap_.bytes().subspan(offsets.begin, offsets.bytes());
  }
  size_t usedBytes() const { return usedPages_ * kPageBytes; }
  // In use, or free and not yet given back.
  size_t heldBytes() const { return dirtyPages_ * kPageBytes; }

  // The first of a run of free pages, or 0. The caller fills in their entries.
  uint32_t take(SpaceIndex space, size_t pages);
  // Counts the page as written. True if it already was.
  bool touch(uint32_t page);
  void free(uint32_t first, size_t pages);
  // Gives back the highest free chunk under this page that is held. Returns its page, or 0.
  uint32_t trimBelow(uint32_t page);

  // Gives back every free page, whole chunk or not.
  void trimAll();

  // For the child of a fork, whose parent goes on using the shared bitmaps.
  void unshare();

 private:
  struct Space {
    uint32_t first;
    uint32_t top;
    uint32_t end;
    uint32_t dumpedEnd;
    // Free runs under the top, as length and first page.
    std::set<std::pair<uint32_t, uint32_t>> byLength;
  };

  void reserve(size_t bytes);
  Space& spaceOf(uint32_t page) { return spaces_[page >= spaces_[kPointerFree].first ? 1 : 0]; }
  void dumpMore(Space& space);
  void countAsClean(std::span<Page> pages);
  void addRun(uint32_t first, uint32_t pages);
  void removeRun(uint32_t first, uint32_t pages);

  os::Mapping heap_;
  os::Mapping table_;
  os::Mapping allocated_;
  // And `limbo` after it.
  os::Mapping unreached_;
  std::array<Space, 2> spaces_;
  // The free runs' lengths, by first page.
  std::map<uint32_t, uint32_t> runs_;
  size_t usedPages_ = 0;
  size_t dirtyPages_ = 0;
};

}  // namespace forkmark::libgc
