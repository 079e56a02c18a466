#pragma once

#include <atomic>

#include "os/memory.h"

namespace forkmark::freeze {

// A write to a protected huge page splits it for good, and both the mutator and the next capture
// are slower on small ones. This joins them again, in whole chunks. It takes some tenths
// of a second for each GiB that was split, so call it on a background thread; it returns early once
// `stop` is set. Only a hint: the contents never change.
void rejoinHugePages(os::Bytes chunks, const std::atomic<bool>& stop);

// In the same manner, takes the write faults that a fork leaves behind once its clone has gone.
void unprotectPages(os::Bytes chunks, const std::atomic<bool>& stop,
                    void (*unprotect)(os::Bytes chunk) = os::unprotect);

}  // namespace forkmark::freeze
