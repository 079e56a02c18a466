#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "os/child.h"

namespace forkmark::os::child_detail {

int forkBare(bool /*needsNoDescriptor*/) { return fork(); }

int waitFlags() { return 0; }

void bindToParent(bool /*untilThreadEnds*/) {}

void forEachDescriptor(const std::function<void(int)>& visit) {
  // Descriptors are handed out lowest first, and Node raises the limit to a million or more.
  constexpr rlim_t kMostDescriptors = 65536;
  rlimit limit{kMostDescriptors, kMostDescriptors};
  getrlimit(RLIMIT_NOFILE, &limit);
  const auto count = static_cast<int>(std::min(limit.rlim_cur, kMostDescriptors));
  for (int fd = 0; fd < count; fd++) visit(fd);
}

bool closeAllExcept(int /*keepFd*/) { return false; }

}  // namespace forkmark::os::child_detail
