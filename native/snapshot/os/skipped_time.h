// Lets a clone pass over time in which it would only sleep. Linux only.
#pragma once

#include <cstdint>

namespace forkmark::os {

// Moves the clocks of every other loaded file ahead, so that timers, Date and performance.now()
// agree on how long it has been. It cannot be undone.
void skipTime(uint64_t ns);

}  // namespace forkmark::os
