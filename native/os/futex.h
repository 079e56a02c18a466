// From linux/futex.h, which a musl system may not have.
#pragma once

namespace forkmark::os {

inline constexpr int kFutexWait = 0;
inline constexpr int kFutexWake = 1;
inline constexpr int kFutexWaitBitset = 9;
// Leaves out the flags for a private word and for the real-time clock.
inline constexpr int kFutexCommandMask = ~(128 | 256);

}  // namespace forkmark::os
