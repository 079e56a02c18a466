// Which pages a clone has to itself. Linux only.
#pragma once

#include <functional>

#include "os/memory.h"

namespace forkmark::os {

// Visits, in order, the runs of these whole pages that the clone may share with no other process.
// That is every page of which the kernel does not tell.
void forEachUnsharedRun(int clonePid, Bytes pages, const std::function<void(Bytes)>& visit);

}  // namespace forkmark::os
