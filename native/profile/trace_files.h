// The trace files that this process has open, shared by its threads.
//
// The writing is native because a Worker can be terminated between any two calls from JavaScript,
// which would leave a lock held or a file half written.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace forkmark::profile {

// Each open is matched by a close, or else lasts as long as the process.
void openTraceFile(const std::string& path, std::string_view initial);
uint64_t extendTraceFile(const std::string& path, std::string_view tail, std::string_view text);
void closeTraceFile(const std::string& path);

}  // namespace forkmark::profile
