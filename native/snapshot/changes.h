// Compares live bytes with frozen ones: those that a watch suspects, or else all of them.
#pragma once

#include <optional>

#include "snapshot/frozen.h"

namespace forkmark::capture {

// Live bytes, and where their frozen twin is. The caller has checked the bounds.
struct Pairing {
  Frozen& frozen;
  size_t index;
  size_t offset;
  os::Bytes live;
};

// Exactly the bytes that differ, counted from the start of `live`. Empty-handed past `most`
// extents.
std::optional<std::vector<Extent>> changedExtents(const Pairing& pairing, size_t most);

// Leaves equal pages alone: writing to one would make the OS copy it.
void undoChanges(const Pairing& pairing);

}  // namespace forkmark::capture
