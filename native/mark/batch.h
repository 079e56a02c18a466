#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "mark/job.h"

namespace forkmark::mark {

// Objects that are marked and have ref fields, on their way to being scanned.
struct Batch {
  static constexpr size_t kSlots = 64;
  // A vector store may pass the last slot.
  static constexpr size_t kPadding = 16;
  static constexpr uint32_t kMostSmall = 8;

  // An object's size is its number of refs, if that is small and `kMostSmall` words can be read.
  // Any other has its block's scan entry in the high half, and its reach in the low half.
  static uint32_t sizeOf(uint32_t how, uint32_t reach) {
    return how <= kMostSmall && reach >= kMostSmall ? how : how << 16 | reach;
  }

  // The fields of an object that is not small. An array's first word is its length.
  std::span<const Word> largeFields(size_t slot) const {
    const uint32_t how = sizes[slot] >> 16;
    const uint32_t skipped = how == Scan::SmallArray || how == Scan::ArrayHead ? 1 : 0;
    const uint32_t length = how == Scan::SmallArray ? words[slot]->load(kRelaxed) : how;
    return {words[slot] + skipped, std::min(length, (sizes[slot] & 0xffff) - skipped)};
  }

  // Adds the refs whose bits are set in `chosen`. True if one is a block of a large array.
  template <class Image>
  bool append(const Job& job, Image& image, const uint32_t* refs, uint64_t chosen) {
    const ScanEntry* const scan = job.scan;
    const uint32_t dataBegin = job.dataBegin;
    size_t next = count;
    uint32_t most = 0;
    for (; chosen != 0; chosen &= chosen - 1) {
      const uint32_t ref = refs[std::countr_zero(chosen)];
      const uint32_t how = ref < dataBegin ? scan[ref >> Layout::BlockShift].load(kRelaxed) : 0;
      if (how == 0) continue;
      most = std::max(most, how);
      words[next] = image.at(ref);
      sizes[next++] = sizeOf(how, static_cast<uint32_t>(image.reach(ref)));
    }
    count = next;
    return most >= Scan::ArrayHead;
  }

  std::array<const Word*, kSlots + kPadding> words{};
  std::array<uint32_t, kSlots + kPadding> sizes;
  size_t count = 0;
};

}  // namespace forkmark::mark
