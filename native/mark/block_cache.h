#pragma once

#include <bit>
#include <deque>
#include <vector>

#include "mark/job.h"
#include "os/memory.h"

namespace forkmark::mark {

// What the marker may still need of blocks that it has read, in a ring that drops the oldest.
//
// A block of one shape is kept as a digest: the ref fields of those objects that are not yet
// scanned and hold a ref. That is a fraction of the block, and a smaller one each time it is read
// again.
//
//   index    for each 32 granules, a word with a bit for each object kept, and where the first is
//   fields   of those objects, in order
class BlockCache {
 public:
  // `allocated` has a bit for each object that existed at the capture, and perhaps for later ones.
  // Throws std::exception if the OS has no memory.
  BlockCache(const Job& job, const Word* allocated, size_t capacityBlocks);

  // Caches a block. Every marked object in it must have been scanned.
  void add(uint32_t block, const Word* words);
  bool has(size_t block) const { return places_[block].offset != kAbsent; }
  bool isFull() const { return hasWrapped_; }

  // The object's ref fields, or zeros if it was not kept. Its block must be here.
  const Word* at(size_t word) const {
    const Place place = places_[word / Layout::BlockWords];
    const Word* start = words_ + place.offset;
    if (place.fieldCount == kWhole) return start + word % Layout::BlockWords;
    const Word* entry = start + 2 * ((word % Layout::BlockWords >> Layout::WordShift) / 32);
    const uint32_t kept = entry[0].load(kRelaxed);
    const uint32_t bit = 1U << (word >> Layout::WordShift) % 32;
    const size_t rank = std::popcount(kept & (bit - 1));
    const size_t offset = place.offset + entry[1].load(kRelaxed) + rank * place.fieldCount;
    return words_ + ((kept & bit) != 0 ? offset : kZeros);
  }

 private:
  // The memory is a block of zeros, which is also the empty digest; the ring; and a block to spare,
  // so that no scan of a stray ref leaves it.
  static constexpr uint32_t kAbsent = 0;
  static constexpr uint32_t kZeros = 2;
  static constexpr uint32_t kRingStart = kZeros + Layout::BlockWords;
  static constexpr uint32_t kIndexWords = 2 * Layout::BlockBitmapWords;
  static constexpr uint32_t kWhole = UINT32_MAX;

  struct Place {
    uint32_t offset = kAbsent;
    uint32_t fieldCount = 0;
  };
  using Bitmap = std::array<uint32_t, Layout::BlockBitmapWords>;

  size_t findUnscanned(uint32_t block, Bitmap& objects) const;
  uint32_t writeDigest(const Word* words, const Bitmap& objects, uint32_t fieldCount);
  void makeRoom(size_t wordCount);
  void dropOldestBefore(size_t end);

  const Job& job_;
  const Word* allocated_;
  std::vector<Place> places_;
  std::deque<uint32_t> oldestFirst_;
  size_t ringEnd_;
  os::Mapping memory_;
  Word* words_;
  uint32_t next_ = kRingStart;
  bool hasWrapped_ = false;
};

}  // namespace forkmark::mark
