#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

#include "os/futex.h"
#include "os/raw_syscall.h"
#include "os/seccomp.h"
#include "os/threads.h"

namespace forkmark::os {
namespace {

const sched_param kNoPriority{};

// A hardened systemd service is killed for these.
constinit SeccompProbe schedulingProbe([] {
  cpu_set_t cores;
  sched_getcpu();
  sched_getaffinity(0, sizeof cores, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
  sched_setscheduler(0, SCHED_BATCH, &kNoPriority);
});

}  // namespace

void waitOnWord(const std::atomic<uint32_t>& word, uint32_t seen, uint64_t timeoutNs) {
  const timespec timeout{static_cast<time_t>(timeoutNs / 1'000'000'000),
                         static_cast<long>(timeoutNs % 1'000'000'000)};
  rawSyscall(SYS_futex, &word, kFutexWait, seen, &timeout);
}

void wakeWord(const std::atomic<uint32_t>& word) {
  rawSyscall(SYS_futex, &word, kFutexWake, INT_MAX);
}

void becomeBackground(const char* name) {
  rawSyscall(SYS_prctl, PR_SET_NAME, name);
  if (schedulingProbe.isSafe()) rawSyscall(SYS_sched_setscheduler, 0, SCHED_BATCH, &kNoPriority);
}

int currentCore() { return schedulingProbe.isSafe() ? sched_getcpu() : -1; }

void keepOffCore(int core, uint64_t threadId, uint32_t threads) {
  cpu_set_t cores;
  if (core < 0 || sched_getaffinity(0, sizeof cores, &cores) != 0) return;
  if (static_cast<uint32_t>(CPU_COUNT(&cores)) > threads) CPU_CLR(core, &cores);
  sched_setaffinity(static_cast<pid_t>(threadId), sizeof cores, &cores);
}

}  // namespace forkmark::os
