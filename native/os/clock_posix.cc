#include <unistd.h>

#include <ctime>

#include "os/clock.h"

namespace forkmark::os {
namespace {

constexpr uint64_t kNsPerSecond = 1'000'000'000;

uint64_t readClock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<uint64_t>(now.tv_sec) * kNsPerSecond + static_cast<uint64_t>(now.tv_nsec);
}

}  // namespace

uint64_t monotonicNs() {
#ifdef __APPLE__
  return readClock(CLOCK_MONOTONIC_RAW);  // mach_continuous_time, as libuv uses
#else
  return readClock(CLOCK_MONOTONIC);
#endif
}

uint64_t threadCpuNs() { return readClock(CLOCK_THREAD_CPUTIME_ID); }

void sleepNs(uint64_t ns) {
  const timespec span{static_cast<time_t>(ns / kNsPerSecond), static_cast<long>(ns % kNsPerSecond)};
  nanosleep(&span, nullptr);
}

uint32_t processId() { return static_cast<uint32_t>(getpid()); }

}  // namespace forkmark::os
