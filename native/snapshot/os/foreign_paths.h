// Linux only.
#pragma once

#include <array>
#include <climits>
#include <string_view>

namespace forkmark::os {

using PathBuffer = std::array<char, PATH_MAX>;

enum class PathWalk { kFound, kLoopOfLinks, kTooLong };

// Makes `found` a path that leads this process to the file that process `pid` finds at `path`, from
// its descriptor `folder` or AT_FDCWD. The two have their own roots, and their own /proc/self, to
// which links such as /dev/stdout lead. A link at the path's end is followed only if `followsLast`.
// It allocates nothing.
PathWalk pathAsSeenBy(int pid, int folder, std::string_view path, bool followsLast,
                      PathBuffer& found);

}  // namespace forkmark::os
