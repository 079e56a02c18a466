// Linux only.
#pragma once

namespace forkmark::os {

// For a clone alone: makes pthread_cond_signal and pthread_cond_broadcast do nothing, in every
// loaded library. glibc's versions can wait for earlier waiters to leave, and in a clone those
// threads do not exist.
void disableConditionWakes();

}  // namespace forkmark::os
