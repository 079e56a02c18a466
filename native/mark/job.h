// What a marker is told, and how it answers.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "mark/spaces.h"

namespace forkmark::mark {

// Memory that the mutator may use at the same time is only ever accessed atomically. TypeScript's
// aligned typed-array accesses are the relaxed operations on the other side.
using Word = std::atomic<uint32_t>;
using ScanEntry = std::atomic<uint16_t>;
static_assert(sizeof(Word) == 4 && Word::is_always_lock_free);
static_assert(sizeof(ScanEntry) == 2 && ScanEntry::is_always_lock_free);

inline constexpr auto kRelaxed = std::memory_order_relaxed;

// The marker's figures, which are valid once it has ended.
struct Report {
  struct Thread {
    uint64_t id;
    uint64_t cpuNs;
    uint64_t worklistBytes;
  };
  uint32_t pid;
  uint32_t threadCount;
  uint64_t startNs;
  uint64_t endNs;  // of the last completion record
  std::array<Thread, Layout::MaxMarkThreads> threads;
  int64_t cloneBytes;  // what a forked clone alone held at its end; -1 if unknown
};

// Shared by the mutator and the marker, across processes for `fork`.
struct Channel {
  std::array<Word, Control::Words> control;
  // A ring of refs to trace, written by the mutator between LogTail and LogHead.
  std::array<Word, Layout::LogSlots> log;
  Report report;
};

// A run of the image's words. It starts at the start of a block.
struct WordSpan {
  size_t first;
  size_t count;
};

// When refs leave the stack to wait by block.
struct Thresholds {
  // The stack never keeps more. A worklist has room for this default.
  uint32_t mostDepth = 1 << 14;
  // The share of refs that must gain by waiting, in 256ths.
  uint32_t scatter = 128;
  // With fewer waiting, a lap over the blocks does not pay.
  uint32_t manyRefs = 1 << 15;
};

struct Kernels;
struct Worklist;

struct Job {
  uint32_t cycle;
  // Refs in `objects` are scanned, those in [dataBegin, dataEnd) only marked, and others ignored.
  Spaces objects;
  uint32_t dataBegin;
  uint32_t dataEnd;
  std::array<WordSpan, 2> roots;
  // The entries of weak maps: a key, and its value. A free one has the key 0.
  WordSpan pairs;

  // How to scan each block. The table is not frozen, since no block is freed during a mark.
  const ScanEntry* scan;
  // The mark bits, one for each granule. They start clear in every block that is in use.
  Word* marks;
  Channel* channel;

  uint32_t threadCount;
  // One for each thread.
  Worklist* worklists;
  const Kernels* kernels;
  Thresholds thresholds;
  // Scratch memory for a WaitingValues that can hold every pair.
  std::byte* waiting;
};

// Tells the words that may name an object or data from all others, with no branch.
class Bounds {
 public:
  explicit Bounds(const Job& job)
      : objects_(job.objects), dataBegin_(job.dataBegin), dataSize_(job.dataEnd - job.dataBegin) {}

  bool isData(uint32_t word) const { return word - dataBegin_ < dataSize_; }
  bool admit(uint32_t word) const {
    // A word past the spaces reads the last end, and fails like the word 0, which wraps round.
    const uint32_t space = std::min<uint32_t>(word >> objects_.shift, Layout::SplitSpaces - 1);
    return std::bit_or<>()(uint64_t{word - 1} + 1 < objects_.ends[space], isData(word)) != 0;
  }

 private:
  Spaces objects_;
  uint32_t dataBegin_;
  uint32_t dataSize_;
};

}  // namespace forkmark::mark
