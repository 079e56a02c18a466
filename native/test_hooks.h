// The points above the OS seam at which the test build steers the addon. In a release build they
// change nothing.
#pragma once

#include <cstddef>
#include <cstdint>

#include "mark/job.h"

namespace forkmark::test_hooks {

// Runs on each new job, and may send the marker down its rarer paths.
void steerMark(mark::Job& job);
// Runs at each heartbeat of a concurrent marker. True if the marker must give up.
// Async-signal-safe.
bool endsMark(mark::Channel& channel, uint32_t& ticks, bool (*orphaned)());
// Runs before each round of copying ahead. True if the round must copy nothing.
bool skipsCopyRound();
// The size of the cache through which `pss` reads its clone.
size_t cacheBlocks(size_t usual);
// Runs on both sides of a fork of the runtime.
void runtimeForked(bool inClone);

}  // namespace forkmark::test_hooks
