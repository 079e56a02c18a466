// Linux only.
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/memory.h"

namespace forkmark::os {

inline constexpr int kDontUnmap = 4;  // MREMAP_DONTUNMAP; Linux 5.13 for a shared mapping

// The source stays mapped, or another thread could map something of its own into the gap.
inline bool movePages(Bytes from, Bytes to) {
  return syscall(SYS_mremap, from.data(), from.size(), from.size(),
                 MREMAP_MAYMOVE | MREMAP_FIXED | kDontUnmap, to.data()) != -1;
}

}  // namespace forkmark::os
