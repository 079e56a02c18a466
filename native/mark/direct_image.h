#pragma once

#include "mark/job.h"

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace forkmark::mark {

inline void prefetch(const void* address) {
#if !defined(_MSC_VER)
  __builtin_prefetch(address);
#elif defined(_M_ARM64)
  __prefetch(address);
#else
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

// An image that is mapped in the marker's address space. It also shows what the marker asks of any
// image; each marking thread has its own copy.
template <bool kSplit>
class DirectImage {
 public:
  // A tracer keeps such an image in registers.
  static constexpr bool kIsSmall = true;

  DirectImage(const void* base, const Spaces& spaces)
      : words_(static_cast<const Word*>(base)), spaces_(spaces) {}

  // Whether the ref is in an object space. The functions below take no other.
  bool holds(uint32_t ref) const { return kSplit ? spaces_.hold(ref) : ref < spaces_.end; }

  // The object's refs. Valid for `reach` words, until the next call. Zeros once `failed()`.
  const Word* at(uint32_t ref) const {
    return words_ + (kSplit ? spaces_.wordOf(ref) : size_t{ref} << Layout::WordShift);
  }
  size_t reach(uint32_t ref) const {
    return granulesLeftInBlock(ref) *
           (kSplit ? spaces_.wordsPerGranule(ref) : Layout::GranuleWords);
  }

  void prefetch(uint32_t ref) const { mark::prefetch(at(ref)); }

  // A block of roots, from this word of the arena.
  const Word* roots(size_t word) const { return words_ + word; }

  // An image that is dear to read may keep a ref for later, to order the work by block...
  static bool defer(uint32_t /*ref*/) { return false; }
  // ...and hands back at most `most` of them here, when the marker has no other work. It may defer
  // none of these again before its next `resume`. Zero means that it holds no more.
  static size_t resume(uint32_t* /*refs*/, size_t /*most*/) { return 0; }

  static bool failed() { return false; }

 private:
  const Word* words_;
  Spaces spaces_;
};

}  // namespace forkmark::mark
