// How a marking thread sets mark bits. To claim an object is to mark it, and owe it a scan.
#pragma once

#include <bit>

#include "mark/kernels.h"

namespace forkmark::mark {

static_assert(std::endian::native == std::endian::little, "Marks are read in several widths.");

// Claims up to 64 refs, and returns a bit for each that was not marked before. It reads them in
// groups, since on many hosts a load waits until the addresses of all earlier stores are known.
template <class MarkBits>
uint64_t claimEachWith(MarkBits& marks, std::span<const uint32_t> refs) {
  uint64_t claimed = 0;
  const auto claim = [&](uint32_t ref) { claimed = 2 * claimed + (marks.claim(ref) ? 1 : 0); };
  size_t left = refs.size();
  for (; left >= 4; left -= 4) {
    const std::array group{refs[left - 1], refs[left - 2], refs[left - 3], refs[left - 4]};
    claim(group[0]), claim(group[1]), claim(group[2]), claim(group[3]);
  }
  while (left > 0) claim(refs[--left]);
  return claimed;
}

// The marks of a thread that marks alone.
class SoleMarkBits {
 public:
  using Marks = std::atomic<uint64_t>;

  explicit SoleMarkBits(const Job& job) : words_(reinterpret_cast<Marks*>(job.marks)) {}

  Marks& word(uint32_t index) const { return words_[index]; }
  bool has(uint32_t ref) const { return (word(ref / 64).load(kRelaxed) >> ref % 64 & 1) != 0; }

  // A claim writes one byte, since neighbours in a word would each wait for the other's store.
  bool claim(uint32_t ref) {
    std::atomic<uint8_t>& byte = reinterpret_cast<std::atomic<uint8_t>*>(words_)[ref / 8];
    const uint8_t before = byte.load(kRelaxed);
    byte.store(before | 1U << ref % 8, kRelaxed);
    return (before >> ref % 8 & 1) == 0;
  }

  uint64_t claimEach(std::span<const uint32_t> refs) const {
    // A copy stays in a register, where the compiler would reload a member after every store.
    SoleMarkBits marks = *this;
    return claimEachWith(marks, refs);
  }

  // Marks a block's `bits`, and leaves set only those that were not marked before.
  void claimBlock(uint32_t block, WaitingRefs::BlockBits& bits) {
    Marks* const words = words_ + block * bits.size();
    for (size_t i = 0; i < bits.size(); i++) {
      const uint64_t before = words[i].load(kRelaxed);
      words[i].store(before | bits[i], kRelaxed);
      bits[i] &= ~before;
    }
  }

  void publish() {}

 private:
  Marks* words_;
};

// The marks of one thread among several. An atomic update costs more than all else that an object
// needs, so the thread gathers its marks in copies of a few words, and writes each back once, under
// its block's lock. Two threads may then claim the same object, which costs only a second scan.
class SharedMarkBits {
 public:
  struct alignas(64) Lock {
    std::atomic<bool> locked{false};
  };
  using Locks = std::array<Lock, 128>;

  SharedMarkBits(const Job& job, Locks& locks) : shared_(job), locks_(locks) {}

  bool has(uint32_t ref) const { return shared_.has(ref); }

  bool claim(uint32_t ref) {
    const size_t slot = slotOf(ref / 64);
    if (indices_[slot] != ref / 64 + 1) [[unlikely]] {
      copy(slot, ref / 64);
    }
    uint8_t& byte = reinterpret_cast<uint8_t*>(&copies_[slot])[ref / 8 % 8];
    const uint8_t before = byte;
    byte = before | 1U << ref % 8;
    return (before >> ref % 8 & 1) == 0;
  }

  uint64_t claimEach(std::span<const uint32_t> refs);
  void claimBlock(uint32_t block, WaitingRefs::BlockBits& bits);
  // Until this call, `has` and other threads may not see what was claimed.
  void publish();

 private:
  static constexpr size_t kCopies = 512;

  // A word's slot is a hash, since the subtrees of a balanced tree lie powers of two apart.
  static size_t slotOf(uint32_t index) { return index * 0x9e3779b1U / (0x1'0000'0000 / kCopies); }

  // A lock serves the blocks of one owner, so it seldom moves between cores.
  std::atomic<bool>& lockOf(uint32_t block) {
    return locks_[ownerHash(block << Layout::BlockShift) / (0x1'0000'0000 / locks_.size())].locked;
  }
  void copy(size_t slot, uint32_t index);
  void writeBack(size_t slot);

  SoleMarkBits shared_;
  Locks& locks_;
  // For each copy, one more than the index of its word, or 0.
  std::array<uint32_t, kCopies> indices_{};
  std::array<uint64_t, kCopies> copies_{};
  bool hasCopies_ = false;
  uint32_t lastBlock_ = 0;
};

}  // namespace forkmark::mark
