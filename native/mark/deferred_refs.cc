#include "mark/deferred_refs.h"

#include <bit>
#include <new>

namespace forkmark::mark {

DeferredRefs::DeferredRefs(uint32_t blockCount)
    : memory_(os::roundUp(blockCount * kWordsPerBlock * sizeof(uint64_t) + 1, os::pageBytes()),
              Layout::ChunkBytes),
      refBits_(memory_.as<uint64_t>()),
      blockBits_(blockCount / 64 + 1) {
  if (!os::commit(memory_.bytes())) throw std::bad_alloc();
  os::preferHugePages(memory_.bytes());
}

std::optional<uint32_t> DeferredRefs::block() {
  if (advance()) return block_;
  beginLap();
  if (advance()) return block_;
  return std::nullopt;
}

// Moves to the nearest block that has refs, from this one on. False at the end of the lap.
bool DeferredRefs::advance() {
  constexpr uint64_t kAll = ~uint64_t{0};
  size_t word = block_ / 64;
  uint64_t bits = blockBits_[word] & (upwards_ ? kAll << block_ % 64 : kAll >> (63 - block_ % 64));
  while (bits == 0) {
    word = upwards_ ? word + 1 : word - 1;
    if (word >= blockBits_.size()) return false;
    bits = blockBits_[word];
  }
  const int bit = upwards_ ? std::countr_zero(bits) : 63 - std::countl_zero(bits);
  block_ = static_cast<uint32_t>(word * 64 + bit);
  return true;
}

// A lap turns round only for a clear majority: on scattered data, laps in one direction need a
// quarter fewer reads than laps to and fro.
void DeferredRefs::beginLap() {
  if (4 * addedAbove_ > 3 * added_) upwards_ = true;
  if (4 * addedAbove_ < added_) upwards_ = false;
  added_ = 0;
  addedAbove_ = 0;
  block_ = upwards_ ? 0 : static_cast<uint32_t>(blockBits_.size() * 64 - 1);
}

size_t DeferredRefs::count() const {
  size_t total = 0;
  for (const uint64_t bits : std::span(refBits_ + block_ * kWordsPerBlock, kWordsPerBlock)) {
    if (bits != 0) total += std::popcount(bits);
  }
  return total;
}

size_t DeferredRefs::take(uint32_t* refs, size_t most) {
  size_t taken = 0;
  for (size_t word = block_ * kWordsPerBlock; word < (block_ + 1) * kWordsPerBlock; word++) {
    for (uint64_t& bits = refBits_[word]; bits != 0; bits &= bits - 1) {
      if (taken == most) return taken;
      refs[taken++] = static_cast<uint32_t>(word * 64 + std::countr_zero(bits));
    }
  }
  blockBits_[block_ / 64] &= ~(uint64_t{1} << block_ % 64);
  return taken;
}

}  // namespace forkmark::mark
