// Linux only.
#pragma once

#include "os/imports.h"

namespace forkmark::os {

// For a clone alone: makes pthread_cond_signal and pthread_cond_broadcast do nothing, in every
// loaded library. glibc's versions can wait for earlier waiters to leave, and in a clone those
// threads do not exist.
inline void disableConditionWakes() {
  auto* const wakeNobody = +[](void* /*condition*/) { return 0; };
  redirectImports({{"pthread_cond_signal", wakeNobody}, {"pthread_cond_broadcast", wakeNobody}});
}

}  // namespace forkmark::os
