#pragma once

#include <optional>
#include <span>

#include "mark/job.h"
#include "os/memory.h"

namespace forkmark::mark {

// Refs that wait for their block's turn: a bit for each granule, so the size is fixed. A ref is
// noted with no look at its object. One thread uses the set, and it is async-signal-safe.
//
// Blocks are served in laps, by address, which lets each gather refs for a whole lap. A lap runs
// the way that most refs point, so data that was built in order is read once.
class WaitingRefs {
 public:
  static constexpr size_t kWordsPerBlock = Layout::BlockGranules / 64;
  using BlockBits = std::array<uint64_t, kWordsPerBlock>;

  explicit WaitingRefs(size_t blockCount);

  void add(uint32_t ref);
  // Adds many refs faster. The last few may miss this lap.
  void addSoon(std::span<const uint32_t> refs);
  bool any() const { return any_; }
  // The refs added in this lap and the last, repeats included: about as many as wait.
  size_t recentCount() const { return added_ + addedInLastLap_; }

  // The block to serve: the same as last time, until it has no refs. Nothing if no block has any.
  std::optional<uint32_t> block();
  // These count and take the refs that wait in the block being served.
  size_t count() const;
  size_t take(uint32_t* refs, size_t most);
  BlockBits takeAll();

  // The most memory that the set can have touched since it was last cleared.
  size_t touchedBytes() const;
  // Drops every ref, and gives the memory back.
  void clear();

 private:
  static constexpr size_t kQueueSlots = 64;

  uint64_t* bitsOfBlock() const { return refBits_ + block_ * kWordsPerBlock; }
  void leaveBlock();
  bool advance();
  void beginLap();

  size_t blockWords_;
  os::Mapping memory_;
  uint64_t* refBits_;
  // A bit for each block that has refs, and for each that has had some.
  uint64_t* blockBits_;
  uint64_t* servedBits_;
  // Refs whose words of the bitmap are being prefetched. A free slot is 0.
  std::array<uint32_t, kQueueSlots> queue_{};
  size_t joined_ = 0;
  uint32_t block_ = 0;
  bool upwards_ = true;
  bool any_ = false;
  bool touched_ = false;
  // The refs added in this lap, and those of them above the block being served.
  size_t added_ = 0;
  size_t addedAbove_ = 0;
  size_t addedInLastLap_ = 0;
};

}  // namespace forkmark::mark
