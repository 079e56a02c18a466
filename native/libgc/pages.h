// Hands out the heap's pages in runs, and maps them a chunk at a time as they are needed.
//
// The heap has two spaces: the scanned one, and after it the pointer-free one, which a clone can do
// without. An offset counts from the start of the first.
#pragma once

#include <map>
#include <set>

#include "libgc/side_tables.h"
#include "os/memory.h"

namespace forkmark::libgc {

class Pages : public SideTables {
 public:
  enum SpaceIndex { kScanned, kPointerFree };
  static constexpr size_t kChunkBytes = 2 * kMiB;
  static constexpr uint32_t kChunkPages = kChunkBytes / kPageBytes;

  struct Chunk {
    uint16_t usedPages;
    uint16_t dirtyPages;
    bool isMapped;
  };

  Pages();

  // The page of an address in an object or a free slot; otherwise null.
  const Page* find(Address address) const {
    if (!contains(address)) return nullptr;
    const Page& page = table()[(address - base()) / kPageBytes];
    return page.head == 0 ? nullptr : &page;
  }

  // The offsets that a space has ever used, in whole chunks. Some may be unmapped again.
  Extent extentOf(SpaceIndex space) const {
    return {space * spaceBytes(),
            space * spaceBytes() + spaces_[space].chunks.size() * kChunkBytes};
  }
  const Chunk& chunkAt(size_t offset) const {
    return spaces_[offset / spaceBytes()].chunks[offset % spaceBytes() / kChunkBytes];
  }
  // The offsets of each longest run of the space's chunks that `matches`.
  template <class Matches>
  std::vector<Extent> chunksWhere(SpaceIndex space, const Matches& matches) const {
    std::vector<Extent> runs;
    for (size_t at = extentOf(space).begin; at < extentOf(space).end; at += kChunkBytes) {
      if (!matches(chunkAt(at))) continue;
      if (runs.empty() || runs.back().end != at) runs.push_back({at, at});
      runs.back().end += kChunkBytes;
    }
    return runs;
  }
  std::vector<Extent> chunksInUse(SpaceIndex space) const {
    return chunksWhere(space, [](const Chunk& chunk) { return chunk.usedPages > 0; });
  }
  os::Bytes bytesAt(const Extent& offsets) const {
    return {pointerTo<std::byte>(base() + offsets.begin), offsets.bytes()};
  }
  size_t usedBytes() const { return usedPages_ * kPageBytes; }
  // The memory that is in use, or free and not yet given back.
  size_t heldBytes() const { return dirtyPages_ * kPageBytes; }

  // The first of a run of free pages, or 0. The caller fills in their entries.
  uint32_t take(SpaceIndex space, size_t pages);
  bool hasRun(SpaceIndex space, uint32_t pages) const {
    const auto& runs = spaces_[space].byLength;
    return !runs.empty() && runs.rbegin()->first >= pages;
  }
  // Whether a large heap is growing, and has little of its reserve left.
  bool wantsReserve() const { return spaces_[0].wantsReserve || spaces_[1].wantsReserve; }
  // Adds free pages to each space that wants them. Returns their chunks, which are yet to be
  // touched.
  std::vector<os::Bytes> growReserves();
  void forgoReserves() { spaces_[0].wantsReserve = spaces_[1].wantsReserve = false; }
  // Counts the page as written. True if it already was.
  bool touch(uint32_t page);
  void free(uint32_t first, size_t pages);

  // Gives back the highest piece of free memory under this page: a whole chunk or, with
  // `inPartToo`, a long run inside one. Returns the piece's first page, or 0 if there was none.
  uint32_t trimBelow(uint32_t page, bool inPartToo);
  // Gives back every free page, however short its run.
  void trimAll();

 private:
  struct Space {
    // No page from this one on has ever been handed out.
    uint32_t top;
    // The free runs under the top, each as its length and its first page.
    std::set<std::pair<uint32_t, uint32_t>> byLength;
    std::vector<Chunk> chunks;
    bool wantsReserve = false;
  };

  Space& spaceOf(uint32_t page) { return spaces_[page * kPageBytes / spaceBytes()]; }
  Chunk& chunkOf(uint32_t page) { return const_cast<Chunk&>(chunkAt(page * kPageBytes)); }
  // A reserve grows by this many pages, once fewer are left. A small heap keeps none.
  uint32_t reservePages() const { return usedPages_ / 64 / kChunkPages * kChunkPages; }
  bool mapChunks(uint32_t first, uint32_t end);
  void unmapEmptyChunks();
  bool giveBack(uint32_t first, uint32_t end);
  void countAsClean(uint32_t first, uint32_t end);
  void joinRuns(uint32_t first, uint32_t end);
  void addRun(uint32_t first, uint32_t pages);
  void removeRun(uint32_t first, uint32_t pages);

  std::array<Space, 2> spaces_;
  // Maps the first page of each free run to its length.
  std::map<uint32_t, uint32_t> runs_;
  size_t usedPages_ = 0;
  size_t dirtyPages_ = 0;
  size_t mappedBytes_ = 0;
};

}  // namespace forkmark::libgc
