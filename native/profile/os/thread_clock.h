// All that sampling without signals needs from the OS.
#pragma once

#include <cstdint>
#include <functional>

namespace forkmark::os {

// Nanoseconds of CPU time. Any thread may call it, for as long as the clock's own thread lives.
using ThreadClock = std::function<uint64_t()>;

// Opens the calling thread's CPU clock. Throws std::system_error.
ThreadClock openThreadClock();

}  // namespace forkmark::os
