#include "mark/waiting_refs.h"

#include <bit>

#include "mark/prefetch.h"

namespace forkmark::mark {

WaitingRefs::WaitingRefs(size_t blockCount)
    : blockWords_(blockCount / 64 + 1),
      memory_(os::roundUp(blockCount * sizeof(BlockBits) + 2 * blockWords_ * sizeof(uint64_t),
                          Layout::ChunkBytes),
              Layout::ChunkBytes),
      refBits_(memory_.as<uint64_t>()),
      blockBits_(refBits_ + blockCount * kWordsPerBlock),
      servedBits_(blockBits_ + blockWords_) {
  const size_t hugePages = blockCount * sizeof(BlockBits) / Layout::ChunkBytes;
  os::preferHugePages(memory_.bytes().first(hugePages * Layout::ChunkBytes));
}

void WaitingRefs::add(uint32_t ref) {
  const uint32_t block = ref >> Layout::BlockShift;
  refBits_[ref / 64] |= uint64_t{1} << ref % 64;
  blockBits_[block / 64] |= uint64_t{1} << block % 64;
  added_++;
  addedAbove_ += block > block_ ? 1 : 0;
  any_ = touched_ = true;
}

void WaitingRefs::addSoon(std::span<const uint32_t> refs) {
  // Members are copied to locals, because a store to either bitmap might change them.
  uint64_t* const refBits = refBits_;
  uint64_t* const blockBits = blockBits_;
  const uint32_t served = block_;
  size_t joined = joined_;
  size_t above = 0;
  for (const uint32_t next : refs) {
    prefetch(refBits + next / 64);
    const uint32_t ref = std::exchange(queue_[joined++ % kQueueSlots], next);
    if (ref == 0) [[unlikely]] {
      continue;
    }
    const uint32_t block = ref >> Layout::BlockShift;
    refBits[ref / 64] |= uint64_t{1} << ref % 64;
    // Most blocks have their bit already, and a store would make the next loads wait.
    if ((blockBits[block / 64] >> block % 64 & 1) == 0) [[unlikely]] {
      blockBits[block / 64] |= uint64_t{1} << block % 64;
    }
    above += block > served ? 1 : 0;
  }
  joined_ = joined;
  added_ += refs.size();
  addedAbove_ += above;
  any_ = touched_ = true;
}

std::optional<uint32_t> WaitingRefs::block() {
  if (!any_) return std::nullopt;
  if (advance()) return block_;
  for (uint32_t& ref : queue_) {
    if (ref != 0) add(std::exchange(ref, 0));
  }
  beginLap();
  if (advance()) return block_;
  any_ = false;
  addedInLastLap_ = 0;
  return std::nullopt;
}

// Moves to the nearest block that has refs, from this one on. False at the end of the lap.
bool WaitingRefs::advance() {
  constexpr uint64_t kAll = ~uint64_t{0};
  size_t word = block_ / 64;
  uint64_t bits = blockBits_[word] & (upwards_ ? kAll << block_ % 64 : kAll >> (63 - block_ % 64));
  while (bits == 0) {
    word = upwards_ ? word + 1 : word - 1;
    if (word >= blockWords_) return false;
    bits = blockBits_[word];
  }
  const int bit = upwards_ ? std::countr_zero(bits) : 63 - std::countl_zero(bits);
  block_ = static_cast<uint32_t>(word * 64 + bit);
  return true;
}

// A lap turns round only for a clear majority: on scattered data, laps in one direction need a
// quarter fewer reads than laps to and fro.
void WaitingRefs::beginLap() {
  if (4 * addedAbove_ > 3 * added_) upwards_ = true;
  if (4 * addedAbove_ < added_) upwards_ = false;
  addedInLastLap_ = std::exchange(added_, 0);
  addedAbove_ = 0;
  block_ = upwards_ ? 0 : static_cast<uint32_t>(blockWords_ * 64 - 1);
}

size_t WaitingRefs::count() const {
  size_t total = 0;
  for (const uint64_t bits : std::span(bitsOfBlock(), kWordsPerBlock)) {
    if (bits != 0) total += std::popcount(bits);
  }
  return total;
}

size_t WaitingRefs::take(uint32_t* refs, size_t most) {
  size_t taken = 0;
  for (size_t word = block_ * kWordsPerBlock; word < (block_ + 1) * kWordsPerBlock; word++) {
    for (uint64_t& bits = refBits_[word]; bits != 0; bits &= bits - 1) {
      if (taken == most) return taken;
      refs[taken++] = static_cast<uint32_t>(word * 64 + std::countr_zero(bits));
    }
  }
  leaveBlock();
  return taken;
}

WaitingRefs::BlockBits WaitingRefs::takeAll() {
  BlockBits bits;
  uint64_t* const words = bitsOfBlock();
  for (size_t i = 0; i < bits.size(); i++) bits[i] = std::exchange(words[i], 0);
  leaveBlock();
  return bits;
}

void WaitingRefs::leaveBlock() {
  const uint64_t bit = uint64_t{1} << block_ % 64;
  blockBits_[block_ / 64] &= ~bit;
  servedBits_[block_ / 64] |= bit;
}

size_t WaitingRefs::touchedBytes() const {
  constexpr size_t kWordsPerHugePage = Layout::ChunkBytes / sizeof(BlockBits) / 64;
  size_t bytes = 0;
  for (size_t i = 0; touched_ && i < blockWords_; i++) {
    if ((blockBits_[i] | servedBits_[i]) == 0) continue;
    bytes += Layout::ChunkBytes;
    i |= kWordsPerHugePage - 1;
  }
  return bytes;
}

void WaitingRefs::clear() {
  if (!touched_) return;
  while (block()) takeAll();
  std::fill_n(servedBits_, blockWords_, 0);
  os::giveBack(memory_.bytes());
  touched_ = false;
}

}  // namespace forkmark::mark
