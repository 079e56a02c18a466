// Linux only.
#pragma once

#include <optional>
#include <string>

namespace forkmark::os {

// A path that leads this process to the file that process `pid` finds at `path`, from its
// descriptor `folder` or AT_FDCWD. The two have their own roots, and their own /proc/self, to which
// links such as /dev/stdout lead. A link at the path's end is followed only if `followsLast`.
// Nothing for a loop of links, and an empty path if it would be too long.
std::optional<std::string> pathAsSeenBy(int pid, int folder, const std::string& path,
                                        bool followsLast);

}  // namespace forkmark::os
