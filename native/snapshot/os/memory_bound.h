// Ends a clone that takes too much memory, even while its parent's event loop is blocked.
// Linux only.
#pragma once

#include <cstdint>

namespace forkmark::os {

// Memory that the clone shares with no other process: what it has allocated, and its copy of each
// page that it or its parent has written since the fork.
struct MemoryTaken {
  uint64_t bytes = 0;
  bool passedBound = false;
};

// Call in a clone with one thread. It then keeps `taken` current to within about a quarter, and
// exits as soon as it has more than `mostBytes`. It uses SIGPROF and its timer.
void boundMemory(uint64_t mostBytes, MemoryTaken& taken);

}  // namespace forkmark::os
