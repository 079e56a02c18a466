// Fault injection at the OS seam. Only the test build can arm a fault.
#pragma once

namespace forkmark::os {

// The error code that the named call must now fail with, or 0. Async-signal-safe.
int injectedFault(const char* call);

// Makes the next `count` uses of the named call fail. Only the test build defines this.
bool armFault(const char* call, int code, int count);

// An environment variable that only the test build heeds. Null if unset, and in any other build.
const char* testSetting(const char* name);

}  // namespace forkmark::os
