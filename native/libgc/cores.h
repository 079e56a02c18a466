#pragma once

#include <cstddef>

namespace forkmark::libgc {

// The cores that the caller may run on, or as many as its control groups' CPU quota keeps busy if
// that is fewer. At least 1. The caller holds the Lock.
size_t usableCores();

}  // namespace forkmark::libgc
