#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "layout.h"

namespace forkmark::mark {

// The object spaces at a capture, and where an object's refs lie in the arena. Space n begins at
// ref n << shift, and at the word where that ref would be inline. Its refs are packed from there.
struct Spaces {
  static constexpr uint32_t kInlineShift = 31;

  uint32_t shift;
  // For each space, the end of the refs that are in use.
  std::array<uint32_t, Layout::SplitSpaces> ends;
  // The end of the refs that are in use in any space.
  uint32_t end;

  bool isSplit() const { return shift != kInlineShift; }
  bool hold(uint32_t ref) const { return ref < end && ref < ends[ref >> shift]; }

  // These take a ref that the spaces hold.
  size_t wordsPerGranule(uint32_t ref) const { return Layout::GranuleWords - (ref >> shift); }
  size_t wordOf(uint32_t ref) const {
    const size_t inSpace = ref & ((1U << shift) - 1);
    return (size_t{ref} << Layout::WordShift) - inSpace * (ref >> shift);
  }
};

inline size_t granulesLeftInBlock(uint32_t ref) {
  return Layout::BlockGranules - ref % Layout::BlockGranules;
}

}  // namespace forkmark::mark
