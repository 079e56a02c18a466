#pragma once

#include <vector>

#include "collect/heap_memory.h"

namespace forkmark::collect {

// How fast each chunk of an arena was written when it was last watched. A write costs the mutator
// only once its chunk is watched, so the first round leaves the hottest chunks until last.
class Heat {
 public:
  explicit Heat(size_t arenaBytes) : chunks_(arenaBytes / Layout::ChunkBytes) {
    order_.reserve(chunks_.size());
  }

  // Sorts the chunks of the ranges. The result is valid until the next call. Never throws.
  const std::vector<Range>& coldestFirst(const FrozenRanges& ranges);
  // The first round calls `watched` for each chunk that it copies, and the second `rewritten`.
  void watched(const Range& chunk);
  void rewritten(const Range& chunk, size_t bytes);

 private:
  struct Chunk {
    uint64_t watchedAtNs = 0;
    double bytesPerNs = 0;
  };

  Chunk& at(const Range& chunk) { return chunks_[chunk.offset / Layout::ChunkBytes]; }

  std::vector<Chunk> chunks_;
  std::vector<Range> order_;
};

}  // namespace forkmark::collect
