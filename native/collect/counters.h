#pragma once

#include <atomic>
#include <cstdint>

namespace forkmark::collect {

// What `copy` and `pss` have moved since the process started, over all heaps.
struct Counters {
  std::atomic<uint64_t> mirroredAheadBytes;
  std::atomic<uint64_t> mirroredInPauseBytes;
  std::atomic<uint64_t> copyRounds;  // Only the test build counts these.
  std::atomic<uint64_t> cloneReads;
  std::atomic<uint64_t> cloneReadBytes;
};

inline Counters counters;

}  // namespace forkmark::collect
