#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "collect/heap_memory.h"
#include "freeze/write_watch.h"

namespace forkmark::collect {

// A second copy of an arena, kept from cycle to cycle. Ranges are whole chunks. One thread at a
// time may update or discard.
class Mirror {
 public:
  enum class Update { kAhead, kLast };

  // The arena is an os::watchableMapping.
  explicit Mirror(os::Bytes arena);

  os::Bytes bytes() const { return copy_.bytes(); }
  // The write watch, or null if the OS has none. Every update then copies everything.
  os::WriteWatch* watch() const { return watch_.get(); }
  const std::string& whyUnwatched() const { return whyUnwatched_; }

  // Adds a range to what is mirrored; the rest is zeros on both sides. Any thread may call this.
  void include(const Range& range);
  // Returns the bytes copied, or nothing if the OS has no memory for them; then no change is lost.
  std::optional<size_t> update(const Range& range, Update kind);
  // Swaps the pages of the arena and of an up-to-date mirror, so that the arena has pages that no
  // watch has touched. False if the OS refuses.
  bool tradePages();
  // Discards the mirror's copy of a piece that the arena is discarding.
  void discard(const Range& piece);

 private:
  enum class Chunk : uint8_t { kLeftOut, kIncluded, kCommitted };

  std::atomic<Chunk>& stateAt(size_t offset) { return chunks_[offset / Layout::ChunkBytes]; }
  size_t copyWritten(os::Bytes source, Update kind);

  os::Bytes arena_;
  os::Mapping copy_;
  std::vector<std::atomic<Chunk>> chunks_;
  std::unique_ptr<os::WriteWatch> watch_;
  std::string whyUnwatched_;
};

}  // namespace forkmark::collect
