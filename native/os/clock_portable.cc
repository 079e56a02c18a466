#include <pthread.h>
#include <sys/resource.h>

#include "os/clock.h"

namespace forkmark::os {

uint64_t threadId() {
#ifdef __APPLE__
  uint64_t id = 0;
  pthread_threadid_np(nullptr, &id);
  return id;
#else
  // POSIX has no numeric thread id. This one is distinct, in a clone too, and exact as a double.
  return (((uintptr_t)pthread_self() >> 12) + processId()) & 0x7fffffff;
#endif
}

uint64_t pageFaults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<uint64_t>(usage.ru_minflt + usage.ru_majflt);
}

}  // namespace forkmark::os
