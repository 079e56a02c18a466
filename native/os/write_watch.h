// Finds the pages of a mapping that have been written. Only Windows keeps such a record.
#pragma once

#include <functional>

#include "os/memory.h"

namespace forkmark::os {

// Where this is false, the functions below report more than was written.
bool watchesWrites();

// The functions below take whole pages of such a mapping. Throws std::system_error.
Mapping watchedMapping(size_t size, size_t alignment);

// For a range that was all zeros when it was mapped or last taken: false only if it still is.
bool everWritten(Bytes range);

// Visits the runs of pages written since the last call. A write that races with the call is
// reported by the next one too.
void takeWritten(Bytes range, const std::function<void(Bytes)>& visit);

}  // namespace forkmark::os
