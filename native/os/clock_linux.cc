#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/clock.h"

namespace forkmark::os {

uint64_t threadId() { return static_cast<uint64_t>(syscall(SYS_gettid)); }

uint64_t pageFaults() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return static_cast<uint64_t>(usage.ru_minflt + usage.ru_majflt);
}

}  // namespace forkmark::os
