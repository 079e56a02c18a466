// Linux only.
#pragma once

#include <string>

namespace forkmark::os {

// A path that leads this process to the file that process `pid` finds at `path`, from its
// descriptor `folder` or AT_FDCWD. The two have their own roots, and their own /proc/self, to which
// links such as /dev/stdout lead. A link at the path's end is followed only if `followsLast`.
std::string pathAsSeenBy(int pid, int folder, const std::string& path, bool followsLast);

}  // namespace forkmark::os
