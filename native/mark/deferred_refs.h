#pragma once

#include <vector>

#include "layout.h"
#include "os/memory.h"

namespace forkmark::mark {

// Refs that wait for their block to be read: a bit for each granule, so the size is fixed.
//
// Blocks are served in laps, by address, which lets each gather refs for a whole lap. A lap runs
// the way that most refs point, so data that was built in order is read once.
class DeferredRefs {
 public:
  explicit DeferredRefs(uint32_t blockCount);

  const void* addressOf(uint32_t ref) const { return &refBits_[ref / 64]; }

  void add(uint32_t ref) {
    const uint32_t block = ref >> Layout::BlockShift;
    refBits_[ref / 64] |= uint64_t{1} << ref % 64;
    blockBits_[block / 64] |= uint64_t{1} << block % 64;
    added_++;
    addedAbove_ += block > block_ ? 1 : 0;
  }

  // The block to serve: the same as last time, until it has no refs. Nothing if no block has any.
  std::optional<uint32_t> block();
  // These count and take the refs that wait in the block being served.
  size_t count() const;
  size_t take(uint32_t* refs, size_t most);

 private:
  static constexpr size_t kWordsPerBlock = Layout::BlockGranules / 64;

  bool advance();
  void beginLap();

  os::Mapping memory_;
  uint64_t* refBits_;
  std::vector<uint64_t> blockBits_;
  uint32_t block_ = 0;
  bool upwards_ = true;
  // The refs added in this lap, and those of them above the block being served.
  size_t added_ = 0;
  size_t addedAbove_ = 0;
};

}  // namespace forkmark::mark
