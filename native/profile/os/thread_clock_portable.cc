#include "profile/os/thread_clock.h"

#ifdef __APPLE__
#include <mach/mach.h>
#include <pthread.h>

namespace forkmark::os {
namespace {

uint64_t nsOf(const time_value_t& time) {
  return static_cast<uint64_t>(time.seconds) * 1'000'000'000 +
         static_cast<uint64_t>(time.microseconds) * 1000;
}

}  // namespace

ThreadClock openThreadClock() {
  // Unlike mach_thread_self(), this takes no reference that would have to be given back.
  return [thread = pthread_mach_thread_np(pthread_self())] {
    thread_basic_info_data_t info{};
    mach_msg_type_number_t count = THREAD_BASIC_INFO_COUNT;
    thread_info(thread, THREAD_BASIC_INFO, reinterpret_cast<thread_info_t>(&info), &count);
    return nsOf(info.user_time) + nsOf(info.system_time);
  };
}

}  // namespace forkmark::os
#else
#include "profile/os/thread_clock_posix.h"

namespace forkmark::os {

ThreadClock openThreadClock() { return openPosixThreadClock(); }

}  // namespace forkmark::os
#endif
