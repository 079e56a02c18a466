#pragma once

#include "snapshot/backend.h"

namespace forkmark::snapshot {

// Marks in a forked clone, into mark bits that it shares with this process.
std::unique_ptr<Backend> createForkBackend(const Geometry& geometry);

}  // namespace forkmark::snapshot
