#include "mark/mark_bits.h"

#include <utility>

#include "mark/prefetch.h"
#include "mark/spin_guard.h"

namespace forkmark::mark {

uint64_t SharedMarkBits::claimEach(std::span<const uint32_t> refs) {
  return claimEachWith(*this, refs);
}

void SharedMarkBits::claimBlock(uint32_t block, WaitingRefs::BlockBits& bits) {
  // No load overtakes a lock, so the marks of the next block of the lap are fetched now.
  const uint32_t next = block > lastBlock_ ? block + 1 : std::max(block, 1U) - 1;
  lastBlock_ = block;
  for (uint32_t i = 0; i < bits.size(); i += 8) prefetch(&shared_.word(next * bits.size() + i));
  const SpinGuard guard(lockOf(block));
  shared_.claimBlock(block, bits);
}

void SharedMarkBits::publish() {
  if (!std::exchange(hasCopies_, false)) return;
  for (size_t slot = 0; slot < kCopies; slot++) writeBack(slot);
}

void SharedMarkBits::copy(size_t slot, uint32_t index) {
  writeBack(slot);
  indices_[slot] = index + 1;
  copies_[slot] = shared_.word(index).load(kRelaxed);
  hasCopies_ = true;
}

void SharedMarkBits::writeBack(size_t slot) {
  if (indices_[slot] == 0) return;
  const uint32_t index = std::exchange(indices_[slot], 0) - 1;
  SoleMarkBits::Marks& word = shared_.word(index);
  if ((copies_[slot] & ~word.load(kRelaxed)) == 0) return;
  const SpinGuard guard(lockOf(index / WaitingRefs::kWordsPerBlock));
  word.store(word.load(kRelaxed) | copies_[slot], kRelaxed);
}

}  // namespace forkmark::mark
