#include "libgc/cores.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>

#include "os/faults.h"
#include "os/lines.h"

namespace forkmark::libgc {
namespace {

// The file's first two numbers. Each is 0 if it is missing, negative or a word such as "max".
std::array<size_t, 2> numbersIn(const std::string& path) {
  std::array<size_t, 2> numbers{};
  os::forEachLine(path.c_str(), [&numbers](std::string_view line) {
    const char* const rest = std::from_chars(line.begin(), line.end(), numbers[0]).ptr;
    if (rest != line.end()) std::from_chars(rest + 1, line.end(), numbers[1]);
  });
  return numbers;
}

// Version 2 of control groups has the quota and its period in one file, and version 1 in two.
size_t quotaIn(const std::string& folder) {
  auto [quota, period] = numbersIn(folder + "/cpu.max");
  if (quota == 0) {
    quota = numbersIn(folder + "/cpu.cfs_quota_us")[0];
    period = numbersIn(folder + "/cpu.cfs_period_us")[0];
  }
  return quota == 0 || period == 0 ? SIZE_MAX : (quota + period - 1) / period;
}

// Each line is "number:controllers:path", and version 2 names no controllers. A limit on any group
// above the process's own applies too, and a container may see only the top one.
size_t coresInQuota() {
  const char* const otherRoot = os::testSetting("FORKMARK_TEST_CGROUP_ROOT");
  const std::string root = otherRoot != nullptr ? otherRoot : "/sys/fs/cgroup";
  size_t cores = SIZE_MAX;
  os::forEachLine("/proc/self/cgroup", [&](std::string_view line) {
    line.remove_prefix(line.find(':') + 1);
    const std::string controllers(line.substr(0, line.find(':')));
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == line.npos) return;
    for (std::string path(line.substr(controllers.size() + 1));; path.erase(path.rfind('/'))) {
      cores =
          std::min(cores, quotaIn(std::string(root).append("/").append(controllers).append(path)));
      if (path.find('/') == path.npos) break;
    }
  });
  return cores;
}

}  // namespace

size_t usableCores() {
  static const size_t inQuota = coresInQuota();
  cpu_set_t cores;
  const size_t allowed =
      sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
  return std::min(allowed, inQuota);
}

}  // namespace forkmark::libgc
