// Windows only. Committing a heap's whole reservation would charge gigabytes that are never used,
// twice during a capture. So a page in a registered range is committed when it is first touched.
//
// That works for this process's own code alone: a system call fails on a page that is only
// reserved.
#pragma once

#include "os/memory.h"

namespace forkmark::os {

void commitOnDemand(Bytes reserved);
void stopCommittingOnDemand(Bytes reserved);

}  // namespace forkmark::os
