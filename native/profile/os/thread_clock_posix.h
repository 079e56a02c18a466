// The thread clock of POSIX's _POSIX_THREAD_CPUTIME option, which macOS lacks.
#pragma once

#include <pthread.h>

#include <ctime>
#include <system_error>

#include "profile/os/thread_clock.h"

namespace forkmark::os {

inline ThreadClock openPosixThreadClock() {
  clockid_t clock{};
  if (const int code = pthread_getcpuclockid(pthread_self(), &clock)) {
    throw std::system_error(code, std::generic_category(), "pthread_getcpuclockid");
  }
  return [clock] {
    timespec used{};
    clock_gettime(clock, &used);
    return static_cast<uint64_t>(used.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(used.tv_nsec);
  };
}

}  // namespace forkmark::os
