// Every mapping of one heap.
//
//   arena    objects | roots | stack | pairs       what a capture freezes
//   numbers  of the split layout's objects         never frozen, never scanned
//   data     bytes and strings                     never frozen, never scanned
//   bitmaps  allocated | spared                    the mutator's alone
//   scan     an entry for each block               written by the mutator, read by the marker
//   marks    a bit for each granule                written by the marker, cleared by the sweeper
//
// Under the split layout each object space has an equal share of the arena and of the numbers. In
// space n, refs take the first (4 - n) / 4 of the one share, and numbers the first n / 4 of the
// other. The next quarter there is the spill: a word for each granule, for shapes whose numbers
// outgrow the rest. It takes memory only under such shapes.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "mark/worklist.h"
#include "os/memory.h"

namespace forkmark::collect {

inline constexpr size_t kRootBytes = size_t{Layout::RootSlots} * sizeof(uint32_t);
// The root table, the root stack, and the keys and values of weak maps.
inline constexpr size_t kTableBytes = 2 * kRootBytes + size_t{Layout::PairWords} * sizeof(uint32_t);

struct Geometry {
  uint32_t objectChunks;
  uint32_t dataChunks;
  uint32_t markThreads;
  // In a split heap, `objectChunks` is a power of two times the number of spaces.
  bool split = false;

  uint32_t spaceCount() const { return split ? Layout::SplitSpaces : 1; }
  uint32_t spaceChunks() const { return objectChunks / spaceCount(); }
  size_t spaceBytes() const { return size_t{spaceChunks()} * Layout::ChunkBytes; }
  size_t objectBytes() const { return size_t{objectChunks} * Layout::ChunkBytes; }
  size_t arenaBytes() const { return objectBytes() + kTableBytes; }
  size_t blocks() const { return size_t{objectChunks + dataChunks} * Layout::ChunkBlocks; }
  size_t bitmapBytes() const { return blocks() * Layout::BlockBitmapWords * sizeof(uint32_t); }
};

// How much of each part is in use at a capture.
struct UsedSizes {
  std::array<uint32_t, Layout::SplitSpaces> objectChunks;
  uint32_t dataChunks;
  uint32_t rootCount;
  uint32_t stackHeight;
  uint32_t pairWords;
};

// A range of the arena, in bytes.
struct Range {
  size_t offset;
  size_t size;

  os::Bytes in(os::Bytes arena) const { return arena.subspan(offset, size); }
};
template <class Visit>
void forEachPiece(const Range& wholeChunks, const Visit& visit) {
  for (size_t at = 0; at < wholeChunks.size; at += Layout::ChunkBytes) {
    visit(Range{wholeChunks.offset + at, Layout::ChunkBytes});
  }
}

// What a capture freezes: the refs of each object space, and then the three tables.
using FrozenRanges = std::array<Range, Layout::SplitSpaces + 3>;

inline std::span<const Range> objectsOf(const FrozenRanges& ranges) {
  return std::span(ranges).first(Layout::SplitSpaces);
}

// The memory behind one chunk of refs, or four in a split space. Any part may be empty.
struct ChunkParts {
  Range refs;
  os::Bytes unscanned;  // numbers, or data
  os::Bytes spill;
  os::Bytes allocated;
  os::Bytes spared;
  os::Bytes marks;
};

class HeapMemory {
 public:
  // Takes the arena, since back ends differ in how they map it.
  HeapMemory(const Geometry& geometry, os::Mapping arena, os::Sharing marksSharing);
  static os::Mapping plainArena(const Geometry& geometry);

  const Geometry& geometry() const { return geometry_; }
  os::Bytes arena() const { return arena_.bytes(); }
  os::Bytes numbers() const { return numbers_.bytes(); }
  os::Bytes data() const { return data_.bytes(); }
  os::Bytes bitmaps() const { return bitmaps_.bytes(); }
  os::Bytes scan() const { return scan_.bytes(); }
  os::Bytes marks() const { return marks_.bytes(); }
  mark::Channel& channel() const { return *channel_.as<mark::Channel>(); }

  // Chunks are numbered as refs are: the object spaces' first.
  ChunkParts partsOf(uint32_t chunk) const;
  os::Sharing marksSharing() const { return marksSharing_; }
  // A clone calls this once it has replaced its shared marks with private ones.
  void noteUnshared() { marksSharing_ = os::Sharing::kPrivate; }
  // Gives the data space's memory back but keeps its addresses valid, for I/O still under way.
  void abandonData();

  // All that the marker reads of the arena, in whole chunks. A range may be empty.
  FrozenRanges frozenRanges(const UsedSizes& used) const;
  // Resets the channel. No marker may be running.
  mark::Job beginJob(uint32_t cycle, const UsedSizes& used);

 private:
  Geometry geometry_;
  os::Sharing marksSharing_;
  os::Mapping arena_;
  os::Mapping numbers_;
  os::Mapping data_;
  os::Mapping bitmaps_;
  os::Mapping scan_;
  os::Mapping marks_;
  os::Mapping channel_;
  std::vector<mark::Worklist> worklists_;
  os::Mapping waiting_;
};

}  // namespace forkmark::collect
