#pragma once

#include "snapshot/backend.h"

namespace forkmark::snapshot {

// Marks on a thread, against the heap's memfd, while the mutator runs on a private mapping of it.
std::unique_ptr<Backend> createRemapBackend(const Geometry& geometry);

}  // namespace forkmark::snapshot
