#pragma once

#include "snapshot/backend.h"

namespace forkmark::snapshot {

// Marks on a thread of this process, reading a clone in which no thread can run.
std::unique_ptr<Backend> createPssBackend(const Geometry& geometry);

}  // namespace forkmark::snapshot
