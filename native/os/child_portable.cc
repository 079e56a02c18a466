#include <sys/resource.h>
#include <unistd.h>
#ifdef __APPLE__
#include <libproc.h>
#endif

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
  rlim_t count = std::min(limit.rlim_cur, kMostDescriptors);
#ifdef __APPLE__
  // The size of the table, which grows only as it is used. The call is a bare system call.
  proc_bsdinfo own{};
  if (proc_pidinfo(getpid(), PROC_PIDTBSDINFO, 0, &own, sizeof own) > 0) count = own.pbi_nfiles;
#endif
  for (rlim_t fd = 0; fd < count; fd++) visit(static_cast<int>(fd));
}

bool closeAllExcept(int /*keepFd*/) { return false; }

}  // namespace forkmark::os::child_detail
