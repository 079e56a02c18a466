#pragma once

#include <functional>

#include "mark/deferred_refs.h"
#include "mark/direct_image.h"

namespace forkmark::mark {

// An image that is dear to read, such as another process's memory. direct_image.h has the contract.
//
// Whole blocks are read into a cache of fixed size, which drops the oldest. A ref into any other
// block waits until the marker has nothing else to do, so that one read serves many refs. Where
// only a few wait, as along a scattered list, it reads a small window around each instead.
class CachedImage {
 public:
  // Fills the bytes from an offset in the arena, never across a block's end. False if it cannot.
  using Read = std::function<bool(size_t offset, os::Bytes into)>;

  // Throws std::exception if the OS has no memory for the cache.
  CachedImage(const Job& job, size_t cacheBlocks, Read read);

  const Word* at(size_t word) {
    const size_t block = word / Layout::BlockWords;
    const size_t slot = block < slotOf_.size() ? slotOf_[block] : loadRoots(block);
    return wordsOf(slot) + word % Layout::BlockWords;
  }

  void prefetch(size_t word) const {
    const size_t slot = slotOf_[word / Layout::BlockWords];
    const void* object = wordsOf(slot) + word % Layout::BlockWords;
    const void* bit = deferred_.addressOf(static_cast<uint32_t>(word >> Layout::WordShift));
    mark::prefetch(slot == kWindowSlot ? bit : object);
    // Without some effect, GCC deletes every call of this function.
    std::atomic_signal_fence(std::memory_order_acquire);
  }

  bool defer(uint32_t ref) {
    if (slotOf_[ref >> Layout::BlockShift] != kWindowSlot || inWindow(ref)) return false;
    deferred_.add(ref);
    return true;
  }

  size_t resume(uint32_t* refs, size_t most);
  bool failed() const { return failed_; }

 private:
  // A slot holds a block. That of every block outside the cache is the window's, of which only a
  // part is valid, at its offset in the block.
  static constexpr uint16_t kWindowSlot = 0;
  static constexpr uint16_t kRootSlot = 1;
  static constexpr uint16_t kFirstCacheSlot = 2;

  const Word* wordsOf(size_t slot) const { return slots_.as<Word>() + slot * Layout::BlockWords; }

  bool inWindow(uint32_t ref) const {
    const size_t word = size_t{ref} << Layout::WordShift;
    return word - window_.first < window_.count && endsInWindow(word);
  }
  bool endsInWindow(size_t word) const;

  bool prefersWindow(uint32_t block);
  void loadWindow(uint32_t ref);
  void loadBlock(uint32_t block);
  size_t loadRoots(size_t block);
  void fill(size_t slot, WordSpan span);

  const ScanEntry* scan_;
  Read read_;
  std::vector<uint16_t> slotOf_;
  // By slot, from kFirstCacheSlot.
  std::vector<uint32_t> blockIn_;
  os::Mapping slots_;
  DeferredRefs deferred_;
  size_t blocksLoaded_ = 0;
  WordSpan window_{};
  // Read in a row from the window's block.
  size_t windowsRead_ = 0;
  bool failed_ = false;
};

}  // namespace forkmark::mark
