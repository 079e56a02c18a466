#pragma once

#include "mark/job.h"

namespace forkmark::mark {

// An image that is mapped in the marker's address space. It also shows what the marker asks of any
// image; each marking thread has its own copy.
template <bool kSplit>
class DirectImage {
 public:
  // One that is not mapped has refs wait for their block, through `defer` and `resume`.
  static constexpr bool kIsMapped = true;

  DirectImage(const void* base, const Spaces& spaces)
      : words_(static_cast<const Word*>(base)), spaces_(spaces) {}

  // The object's refs, in an object space. Valid for `reach` words. Zeros once `failed()`.
  const Word* at(uint32_t ref) const {
    return words_ + (kSplit ? spaces_.wordOf(ref) : size_t{ref} << Layout::WordShift);
  }
  size_t reach(uint32_t ref) const {
    return granulesLeftInBlock(ref) *
           (kSplit ? spaces_.wordsPerGranule(ref) : Layout::GranuleWords);
  }

  const Word* base() const { return words_; }

  // A block of roots, from this word of the arena.
  const Word* roots(size_t word) const { return words_ + word; }

  static bool failed() { return false; }

 private:
  const Word* words_;
  Spaces spaces_;
};

}  // namespace forkmark::mark
