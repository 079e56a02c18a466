#include <sys/mman.h>

#include <cerrno>

#include "os/inheritance.h"

namespace forkmark::os {

Inherited howInherited(Bytes range) {
  constexpr int kWipeOnFork = 18;  // Linux 4.14
  const Bytes pages = coveringPages(range);
  if (msync(pages.data(), pages.size(), MS_ASYNC) != 0 && errno == ENOMEM) {
    return Inherited::kMissing;
  }
  // The kernel takes this advice for private anonymous memory alone. A clone never forks, so it
  // has no other effect. Where it is unknown (gVisor), or any advice passes (QEMU), all is live.
  const bool isPrivate =
      madvise(nullptr, 0, -1) != 0 && madvise(pages.data(), pages.size(), kWipeOnFork) == 0;
  return isPrivate ? Inherited::kFrozen : Inherited::kLive;
}

bool canLendToForks() { return true; }

}  // namespace forkmark::os
