#include "profile/os/thread_clock_posix.h"

namespace forkmark::os {

ThreadClock openThreadClock() { return openPosixThreadClock(); }

}  // namespace forkmark::os
