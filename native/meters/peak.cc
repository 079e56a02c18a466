// Preloaded under every collector, so that one method gives each its peak memory. A parent cannot
// read the kernel's high-water mark once the process has gone.
#include "meters/log_line.h"

namespace forkmark::boehm {
namespace {

[[gnu::constructor]] void FindLog() { LogPath(); }

[[gnu::destructor]] void LogPeak() {
  LogLine("{\"event\":\"peak\",\"pid\":%d,\"residentBytes\":%lld}\n", getpid(),
          StatusBytes("VmHWM:"));
}

}  // namespace
}  // namespace forkmark::boehm
