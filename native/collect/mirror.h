#pragma once

#include <vector>

#include "os/memory.h"

namespace forkmark::collect {

// A second copy of an arena, kept from cycle to cycle and brought up to date a chunk at a time.
// One thread at a time may use it.
class Mirror {
 public:
  // The arena is an os::watchedMapping of whole chunks.
  explicit Mirror(os::Bytes arena);

  const void* data() const { return copy_.bytes().data(); }
  size_t chunkCount() const { return filled_.size(); }
  os::Bytes chunk(size_t index) const;

  // Returns the bytes copied, or nothing if the OS has no memory for them; then no change is lost.
  std::optional<size_t> update(size_t index);
  // Call just before the arena's chunk is discarded.
  void discard(size_t index);

 private:
  os::Bytes arena_;
  os::Mapping copy_;
  // By chunk: committed, and perhaps not zero.
  std::vector<bool> filled_;
};

}  // namespace forkmark::collect
