#pragma once

namespace forkmark::os {

// An environment variable that only the test build heeds. Null if unset, and in any other build.
const char* testSetting(const char* name);

}  // namespace forkmark::os
