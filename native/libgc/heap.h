#pragma once

#include <vector>

#include "libgc/kinds.h"
#include "libgc/pages.h"

namespace forkmark::libgc {

// Hands out objects and takes them back. Nothing here starts a cycle. All calls are under the Lock.
class Heap {
 public:
  Heap();

  Pages pages;
  Kinds kinds;
  // Ever handed out, free lists included; freed by GC_free; freed by sweeps.
  size_t claimedBytes = 0;
  size_t returnedBytes = 0;
  size_t sweptBytes = 0;
  size_t claimedScannedBytes = 0;

  size_t usedBytes() const { return claimedBytes - returnedBytes - sweptBytes; }

  // The free slots of one span, linked through their first words. Null if there is no room.
  void* takeList(unsigned kind, size_t sizeClass);
  // Null if there is no room. `stale` is the part that the caller must zero, outside the Lock.
  void* takeLarge(unsigned kind, size_t bytes, Extent& stale);

  // The object, or the free slot, that holds an address; otherwise 0. Needs no Lock.
  Address baseOf(Address address) const;
  bool isAllocated(Address base) const { return hasBit(pages.allocated(), base); }
  // After a mark and until the sweep: whether the address is in the heap, and in no live object.
  bool isDead(Address address) const;
  // During a link pass.
  bool isInLimbo(Address address) const {
    const Address base = baseOf(address);
    return base != 0 && hasBit(pages.limbo(), base);
  }
  // `marksAreIn` says that a sweep may still come, which must not take the slot for a dead one.
  void free(Address base, bool marksAreIn);

  // Frees the dead objects that start in these offsets, and in the rest of the last span among
  // them. Returns the offset up to which it has swept.
  size_t sweep(const Extent& offsets);

 private:
  // By first page. Apart from the Page, which the marker reads.
  struct SpanState {
    uint16_t freeSlots;
    bool listed;
  };

  bool hasBit(const uint64_t* bitmap, Address base) const {
    const size_t granule = (base - pages.base()) / kGranuleBytes;
    return (bitmap[granule / 64] >> granule % 64 & 1) != 0;
  }
  SpanState& stateOf(uint32_t head) const { return states_.as<SpanState>()[head]; }
  uint32_t takePages(unsigned kind, size_t count);
  uint32_t takeSpan(unsigned kind, size_t sizeClass);
  void claim(unsigned kind, size_t bytes);
  size_t sweepSpan(uint32_t head);
  void slotsFreed(uint32_t head, size_t count);

  os::Mapping states_;
  // Spans with room, by kind and class. An entry may be out of date, so it is checked when taken.
  std::array<std::array<std::vector<uint32_t>, kClassCount>, kMostKinds> roomy_;
};

}  // namespace forkmark::libgc
