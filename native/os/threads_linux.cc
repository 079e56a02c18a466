#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

#include "os/futex.h"
#include "os/threads.h"

namespace forkmark::os {

void waitOnWord(const std::atomic<uint32_t>& word, uint32_t seen, uint64_t timeoutNs) {
  const timespec timeout{static_cast<time_t>(timeoutNs / 1'000'000'000),
                         static_cast<long>(timeoutNs % 1'000'000'000)};
  syscall(SYS_futex, &word, kFutexWait, seen, &timeout, nullptr, 0);
}

void wakeWord(const std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, kFutexWake, INT_MAX, nullptr, nullptr, 0);
}

void becomeBackground(const char* name) {
  prctl(PR_SET_NAME, name);
  const sched_param noPriority{};
  sched_setscheduler(0, SCHED_BATCH, &noPriority);
}

int currentCore() { return sched_getcpu(); }

void keepOffCore(int core, uint64_t threadId, uint32_t threads) {
  cpu_set_t cores;
  if (core < 0 || sched_getaffinity(0, sizeof cores, &cores) != 0) return;
  if (static_cast<uint32_t>(CPU_COUNT(&cores)) > threads) CPU_CLR(core, &cores);
  sched_setaffinity(static_cast<pid_t>(threadId), sizeof cores, &cores);
}

}  // namespace forkmark::os
