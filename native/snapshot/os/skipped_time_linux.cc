#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/time.h>

#include <array>
#include <atomic>
#include <ctime>

#include "os/imports.h"
#include "snapshot/os/skipped_time.h"

#ifndef __GLIBC__
// This file's own dynamic section, which only glibc's header declares.
extern ElfW(Dyn) _DYNAMIC[];
#endif

namespace forkmark::os {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;

constinit std::atomic<int64_t> skippedNs{0};

timespec shifted(const timespec& time, int64_t ns) {
  // The added second keeps the sum positive when the shift is negative.
  const int64_t fraction = time.tv_nsec + ns % kSecondNs + kSecondNs;
  return {time.tv_sec + ns / kSecondNs + fraction / kSecondNs - 1, fraction % kSecondNs};
}

// The ids of other processes' and threads' processor clocks are negative.
int skippingClock(clockid_t clock, timespec* time) {
  const int result = clock_gettime(clock, time);
  const bool countsWork =
      clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
  if (result == 0 && !countsWork) *time = shifted(*time, skippedNs);
  return result;
}

int skippingTimeOfDay(timeval* time) {
  timespec now{};
  const int result = skippingClock(CLOCK_REALTIME, &now);
  if (time != nullptr) *time = {now.tv_sec, now.tv_nsec / 1000};
  return result;
}

// The kernel compares a deadline with its own clock, which has skipped nothing.
int skippingConditionWait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* end) {
  const timespec realEnd = shifted(*end, -skippedNs);
  return pthread_cond_timedwait(condition, mutex, &realEnd);
}

int skippingSemaphoreWait(sem_t* semaphore, const timespec* end) {
  const timespec realEnd = shifted(*end, -skippedNs);
  return sem_timedwait(semaphore, &realEnd);
}

}  // namespace

void skipTime(uint64_t ns) {
  if (skippedNs.fetch_add(static_cast<int64_t>(ns)) != 0) return;
  const std::array<Redirection, 4> clocks{{
      {"clock_gettime", skippingClock},
      {"gettimeofday", skippingTimeOfDay},
      {"pthread_cond_timedwait", skippingConditionWait},
      {"sem_timedwait", skippingSemaphoreWait},
  }};
  redirectImports(clocks, [](size_t /*index*/, const void* file) { return file != _DYNAMIC; });
}

}  // namespace forkmark::os
