// The heap's addresses are not reserved, since a reservation counts against a limit on addresses
// and mlockall would fill it. The heap lies far from where the kernel puts other mappings, and is
// mapped there piece by piece.
#pragma once

#include <vector>

#include "libgc/base.h"

namespace forkmark::libgc {

struct Window {
  Address base;
  // The size of each of the heap's two spaces, a power of two. Their tables come after them.
  size_t spaceBytes;
};

// Places that are likely to be free and to stay so, the best first.
std::vector<Window> likelyWindows();

// Maps zeroed memory at exactly these addresses. False if they are taken, or the OS refuses.
bool mapAt(const Extent& addresses, int flags, bool executable = false);
void unmap(const Extent& addresses);

}  // namespace forkmark::libgc
