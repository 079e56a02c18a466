#pragma once

#include "snapshot/backend.h"

namespace forkmark::snapshot {

// Marks a mirror of the heap on a thread. The pause copies the heap; where the OS reports written
// pages, it copies only those that a background thread has not copied already.
std::unique_ptr<Backend> createCopyBackend(const Geometry& geometry);

}  // namespace forkmark::snapshot
