// Fault injection at the OS seam. Only the test build can arm a fault.
#pragma once

namespace forkmark::os {

// The error code that the named call must now fail with, or 0. Async-signal-safe.
int injectedFault(const char* call);

// Makes the next `count` uses of the named call fail. False outside the test build.
bool armFault(const char* call, int code, int count);

}  // namespace forkmark::os
