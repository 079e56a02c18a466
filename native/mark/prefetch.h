#pragma once

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace forkmark::mark {

// This fills the second-level cache, which can wait for more lines at once than the first.
inline void prefetch(const void* address) {
#if !defined(_MSC_VER)
  __builtin_prefetch(address, 0, 2);
#elif defined(_M_ARM64)
  __prefetch(address);
#else
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T1);
#endif
}

}  // namespace forkmark::mark
