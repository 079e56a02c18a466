// Every mapping of one heap.
//
//   arena    objects | root table | root stack     what a capture freezes
//   data     bytes and strings                     never frozen, never scanned
//   bitmaps  allocated | spared                    the mutator's alone
//   scan     an entry for each block               written by the mutator, read by the marker
//   marks    a bit for each granule                written by the marker, cleared by the sweeper
#pragma once

#include <array>

#include "mark/job.h"
#include "os/memory.h"

namespace forkmark::collect {

inline constexpr size_t kRootBytes = size_t{Layout::RootSlots} * sizeof(uint32_t);

struct Geometry {
  uint32_t objectChunks;
  uint32_t dataChunks;
  uint32_t markThreads;

  size_t objectBytes() const { return size_t{objectChunks} * Layout::ChunkBytes; }
  size_t arenaBytes() const { return objectBytes() + 2 * kRootBytes; }
  size_t blocks() const { return size_t{objectChunks + dataChunks} * Layout::ChunkBlocks; }
  size_t bitmapBytes() const { return blocks() * Layout::BlockBitmapWords * sizeof(uint32_t); }
};

// How much of each part is in use at a capture.
struct Extent {
  uint32_t objectChunks;
  uint32_t dataChunks;
  uint32_t rootCount;
  uint32_t stackHeight;
};

// Bytes of the arena.
struct Range {
  size_t offset;
  size_t size;

  os::Bytes in(os::Bytes arena) const { return arena.subspan(offset, size); }
};
using FrozenRanges = std::array<Range, 3>;

class HeapMemory {
 public:
  // Takes the arena, since back ends differ in how they map it.
  HeapMemory(const Geometry& geometry, os::Mapping arena, os::Sharing marksSharing);
  static os::Mapping plainArena(const Geometry& geometry);

  const Geometry& geometry() const { return geometry_; }
  os::Bytes arena() const { return arena_.bytes(); }
  os::Bytes data() const { return data_.bytes(); }
  os::Bytes bitmaps() const { return bitmaps_.bytes(); }
  os::Bytes scan() const { return scan_.bytes(); }
  os::Bytes marks() const { return marks_.bytes(); }
  mark::Channel& channel() const { return *channel_.as<mark::Channel>(); }

  // Chunks are numbered as refs are: the object space's first.
  os::Bytes chunk(uint32_t index) const;
  // The chunk and its share of the bitmaps. False if the OS has no memory to promise.
  bool commit(uint32_t chunk) const;
  // A page that is read before it is written faults twice, and the second fault stalls other cores.
  void populateBitmapsOf(uint32_t chunk) const;
  void discardBitmapsOf(uint32_t chunk);
  // Gives the data space's memory back but keeps its addresses valid, for I/O still under way.
  void abandonData();

  // All that the marker reads of the arena, in whole chunks. A range may be empty.
  FrozenRanges frozenRanges(const Extent& extent) const;
  // Resets the channel. No marker may be running.
  mark::Job beginJob(uint32_t cycle, const Extent& extent);

 private:
  // Allocated, spared, marks.
  std::array<os::Bytes, 3> bitmapsOf(uint32_t chunk) const;

  Geometry geometry_;
  os::Sharing marksSharing_;
  size_t stackSlots_;
  os::Mapping arena_;
  os::Mapping data_;
  os::Mapping bitmaps_;
  os::Mapping scan_;
  os::Mapping marks_;
  os::Mapping channel_;
  os::Mapping stacks_;
};

}  // namespace forkmark::collect
