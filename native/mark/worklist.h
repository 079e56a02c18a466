#pragma once

#include "mark/waiting_refs.h"

namespace forkmark::mark {

// All that one marking thread has yet to do. Its size is fixed, since refs that the stack has no
// room for wait by block. It outlives a tracer, so a mark can go on in steps.
struct alignas(128) Worklist {
  // A scan may pass the most depth by two blocks before the tracer looks.
  static constexpr size_t kStackSlots = Thresholds{}.mostDepth + 2 * size_t{Layout::BlockWords};
  // These are more than a block needs, so that the memory is whole pages of 64 KiB.
  static constexpr size_t kClaimedSlots = 2 * size_t{Layout::BlockWords};
  // A courier needs two halves of an inbox and its outboxes, a third of these slots each.
  static constexpr size_t kMailSlots = 6 * size_t{Layout::BlockWords};

  explicit Worklist(size_t blockCount)
      : memory((kStackSlots + kClaimedSlots + kMailSlots) * sizeof(uint32_t)),
        waiting(blockCount) {}

  size_t depth() const { return static_cast<size_t>(top - bottom); }
  bool isEmpty() const { return top == bottom && nextClaimed == endClaimed && !waiting.any(); }
  size_t bytes() const { return memory.bytes().size() + waiting.touchedBytes(); }

  void clear() {
    top = bottom;
    nextClaimed = endClaimed;
    scatter = 0;
    waiting.clear();
  }

  os::Mapping memory;
  // Refs whose objects may or may not be marked yet.
  uint32_t* bottom = memory.as<uint32_t>();
  uint32_t* top = bottom;
  WaitingRefs waiting;
  // Objects of one block that this thread has marked, and must scan.
  uint32_t* claimed = bottom + kStackSlots;
  uint32_t* nextClaimed = claimed;
  uint32_t* endClaimed = claimed;
  // The inbox and the outboxes of the thread's `Courier`.
  uint32_t* mail = claimed + kClaimedSlots;
  // Of the refs found lately, the share that would gain by waiting, in 256ths.
  uint32_t scatter = 0;
};

}  // namespace forkmark::mark
