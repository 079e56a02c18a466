#include <sys/mman.h>

#include "os/inheritance.h"

namespace forkmark::os {

Inherited howInherited(Bytes range) {
  const Bytes pages = coveringPages(range);
  const bool isMapped = msync(pages.data(), pages.size(), MS_ASYNC) == 0;
  return isMapped ? Inherited::kFrozen : Inherited::kMissing;
}

#ifdef __APPLE__
bool canLendToForks() { return true; }
#else
bool canLendToForks() { return false; }
#endif

}  // namespace forkmark::os
