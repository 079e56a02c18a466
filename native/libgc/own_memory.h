// Memory for the collector's own tables. Its `operator new` comes from here too.
#pragma once

#include "libgc/base.h"

namespace forkmark::libgc {

// Zeroed memory for munmap, or null. The caller holds the Lock.
void* tryMap(size_t bytes);

// Keeps about this much mapped and unused, for `tryMap` to give up when the OS refuses it more.
// The heap grows only while this succeeds, so under a limit the program gets null from an
// allocation before the collector runs short.
bool keepSpare(size_t bytes);

}  // namespace forkmark::libgc
