// The file that FORKMARK_LOG names: a line of JSON for each event. docs/programs.md has the format.
#pragma once

#include <array>
#include <optional>

#include "freeze/failure.h"
#include "libgc/base.h"

namespace forkmark::libgc {

// Time that a thread of the program spent in the collector.
struct Pauses {
  struct Pause {
    uint64_t startNs;
    uint64_t ns;
  };

  // The longest comes first.
  std::array<Pause, 4> longest{};
  uint64_t totalNs = 0;

  void add(const Pause& pause);
};

// Why a mark is not in a clone: one of the words that docs/result-format.md lists, and a sentence.
struct InPlace {
  const char* reason;
  const char* message;
};

struct CycleRecord {
  uint64_t number = 0;
  const char* trigger = "pacer";
  std::optional<freeze::Failure> fallback;
  std::optional<InPlace> inPlace;
  // The pause of its remark, if it had one, and how that found the pages that had been written.
  uint64_t remarkPauseNs = 0;
  const char* watch = nullptr;
  size_t markThreads = 1;
  int clonePid = 0;
  size_t liveBytes = 0;
  size_t freedBytes = 0;
  size_t heapBytes = 0;
  uint64_t startedAtNs = 0;
  uint64_t markedAtNs = 0;
  uint64_t captureNs = 0;
  uint64_t markNs = 0;
  uint64_t markCpuNs = 0;
  uint64_t sweepNs = 0;
  uint64_t waitNs = 0;
  uint64_t faultsBefore = 0;
  uint64_t residentBytes = 0;
  uint64_t cloneBytes = 0;
  Pauses pauses;
};

// These do nothing without a log. A line that cannot be written is lost, with one warning.
void logStart();
void logCycle(const CycleRecord& record);
void logExit(const Pauses& unlogged);
// These measure the program, and also do nothing without a log.
void sampleMemory(CycleRecord& record);
uint64_t processFaults();
uint64_t processCpuNs();

}  // namespace forkmark::libgc
