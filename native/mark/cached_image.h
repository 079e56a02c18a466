#pragma once

#include <functional>

#include "mark/block_cache.h"
#include "mark/direct_image.h"
#include "mark/worklist.h"

namespace forkmark::mark {

// An image that is dear to read, such as another process's memory. direct_image.h has the contract.
//
// A ref into a block that is not at hand waits until the marker has nothing else to do, so that one
// read serves many refs. That block is then the open one, and goes to the cache when the next is
// read. Where only a few refs wait, as along a scattered list, a small window around each is read.
class CachedImage {
 public:
  static constexpr bool kIsMapped = false;

  // Fills the bytes from an offset in the arena, never across a block's end, as the inline layout
  // would have them. False if it cannot.
  using Read = std::function<bool(size_t offset, os::Bytes into)>;

  // See BlockCache for the arguments, and for what it throws.
  CachedImage(const Job& job, const Word* allocated, size_t cacheBlocks, Read read);

  // Takes a ref that is at hand. The result is valid until the next `resume`.
  const Word* at(uint32_t ref) {
    const size_t word = size_t{ref} << Layout::WordShift;
    const size_t block = ref >> Layout::BlockShift;
    if (block == openBlock_) return in(kOpen, word);
    return cache_.has(block) ? cache_.at(word) : in(kWindow, word);
  }
  static size_t reach(uint32_t ref) { return granulesLeftInBlock(ref) * Layout::GranuleWords; }

  const Word* roots(size_t word);

  // Has the ref wait, unless it is at hand.
  bool defer(uint32_t ref) {
    if (needsNoRead(ref >> Layout::BlockShift) || inWindow(ref)) return false;
    waiting_.add(ref);
    return true;
  }

  // Hands back at most `most` waiting refs, which are then at hand. Every marked object must have
  // been scanned.
  size_t resume(uint32_t* refs, size_t most);
  bool failed() const { return failed_; }

 private:
  // Each buffer is as long as a block. A window lies at its offset in its block.
  enum Buffer : size_t { kOpen, kWindow, kRoots, kBufferCount };
  static constexpr size_t kNoBlock = SIZE_MAX;

  Word* in(Buffer buffer, size_t word) {
    return &buffers_[buffer * Layout::BlockWords + word % Layout::BlockWords];
  }

  bool needsNoRead(uint32_t block) const {
    return block == openBlock_ || block >= objectBlocks_ || cache_.has(block);
  }
  bool inWindow(uint32_t ref) {
    const size_t word = size_t{ref} << Layout::WordShift;
    return word - window_.first < window_.count && endsInWindow(word);
  }
  bool endsInWindow(size_t word);

  bool prefersWindow(uint32_t block);
  void loadWindow(uint32_t ref);
  void open(uint32_t block);
  void fill(Buffer buffer, WordSpan span);

  const ScanEntry* scan_;
  uint32_t objectBlocks_;
  Read read_;
  BlockCache cache_;
  WaitingRefs& waiting_;
  std::vector<Word> buffers_;
  size_t openBlock_ = kNoBlock;
  WordSpan window_{};
  // How many windows have been read in a row from the present window's block.
  size_t windowsRead_ = 0;
  bool failed_ = false;
};

}  // namespace forkmark::mark
