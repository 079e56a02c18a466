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
class DirectImage {
 public:
  explicit DirectImage(const void* base) : words_(static_cast<const Word*>(base)) {}

  // Valid to the end of the word's block, until the next call. Zeros once `failed()`.
  const Word* at(size_t word) const { return words_ + word; }

  void prefetch(size_t word) const { mark::prefetch(words_ + word); }

  // An image that is dear to read may keep a ref for later, to order the work by block...
  static bool defer(uint32_t /*ref*/) { return false; }
  // ...and hands back at most `most` of them here, when the marker has no other work. It may defer
  // none of these again before its next `resume`. Zero means that it holds no more.
  static size_t resume(uint32_t* /*refs*/, size_t /*most*/) { return 0; }

  static bool failed() { return false; }

 private:
  const Word* words_;
};

}  // namespace forkmark::mark
