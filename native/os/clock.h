// Clocks, ids and usage counters. Everything here is async-signal-safe.
#pragma once

#include <cstdint>

namespace forkmark::os {

// The clock of process.hrtime().
uint64_t monotonicNs();
uint64_t threadCpuNs();
void sleepNs(uint64_t ns);

uint32_t processId();
uint64_t threadId();

// Page faults so far: this thread's on Linux, elsewhere the whole process's.
uint64_t pageFaults();

}  // namespace forkmark::os
