// The file that FORKMARK_LOG names: a line of JSON for each event. docs/programs.md has the format.
#pragma once

#include <array>
#include <optional>

#include "libgc/clone.h"

namespace forkmark::libgc {

// Time that a thread of the program spent in the collector.
struct Pauses {
  struct Pause {
    uint64_t startNs;
    uint64_t ns;
  };

  // Longest first.
  std::array<Pause, 4> longest{};
  uint64_t totalNs = 0;

  void add(const Pause& pause);
};

struct CycleRecord {
  uint64_t number = 0;
  const char* trigger = "pacer";
  std::optional<Failure> fallback;
  bool inPlace = false;
  // It marked in place to clear disappearing links.
  bool forLinks = false;
  // The pause in which a link pass cleared them.
  uint64_t linkPauseNs = 0;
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
// Notes the program's resident memory, and its page faults so far.
void sampleMemory(CycleRecord& record);
uint64_t processFaults();

}  // namespace forkmark::libgc
