#include <linux/seccomp.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <thread>

#include "os/faults.h"
#include "os/lines.h"
#include "os/seccomp.h"
#include "snapshot/os/change_watch.h"

namespace forkmark::os {
namespace {

// PTRACE_GET_SYSCALL_INFO, which the headers that releases are built with lack.
constexpr int kGetCall = 0x420e;
// A held call would go ahead if the tracer died, so its tracees die with it.
constexpr uintptr_t kTraceOptions = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK |
                                    PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL;

// A signal between threads. The wait has no time-out, so the watch for stalls sees a parked thread.
class Event {
 public:
  Event() { sem_init(&semaphore_, 0, 0); }
  void announce() { sem_post(&semaphore_); }
  void await() {
    while (sem_wait(&semaphore_) != 0) continue;
  }

 private:
  sem_t semaphore_{};
};

// What the tracer shares with the process that it traces.
struct Watch {
  InspectChange inspect = nullptr;
  int tracedPid = getpid();
  Event mayAttach;
  Event hasTried;
  bool isAttached = false;
  Event hasObjected;
  std::optional<Objection> objection;
};

bool askTrace(int request, int pid, uintptr_t data = 0, size_t size = 0) {
  return syscall(SYS_ptrace, request, pid, size, data) >= 0;
}

bool readCall(int pid, HeldCall& call) {
  return askTrace(kGetCall, pid, reinterpret_cast<uintptr_t>(&call), sizeof call);
}

// A call cannot be read only if its caller has just been killed.
bool mayGoAhead(Watch& watch, int pid) {
  HeldCall call{};
  if (!readCall(pid, call)) return false;
  std::optional<Objection> found;
  // With only two captures, std::function allocates nothing.
  forEachChange(pid, call, [&watch, &found](const FileChange& change) {
    if (!found) found = watch.inspect(change);
  });
  if (found && !watch.objection) {
    watch.objection = found;
    watch.hasObjected.announce();
  }
  return !found;
}

// A traced process is woken even by a signal that it ignores, and a few calls then fail with EINTR,
// such as a read from a socket that has a time-out. This has the kernel repeat the call unless a
// handler runs. epoll_wait is left out, since its callers expect EINTR and a repeat would restart
// its time-out. On arm64 no call can be repeated, because its first argument is already gone.
void repeatUnlessHandled([[maybe_unused]] int pid) {
#ifdef __x86_64__
  constexpr int kRestartUnlessHandled = 514;  // The kernel's ERESTARTNOHAND.
  constexpr std::array kCalls{SYS_read,     SYS_readv,      SYS_recvfrom,       SYS_recvmsg,
                              SYS_recvmmsg, SYS_write,      SYS_writev,         SYS_sendto,
                              SYS_sendmsg,  SYS_accept,     SYS_accept4,        SYS_connect,
                              SYS_semop,    SYS_semtimedop, SYS_rt_sigtimedwait};
  user_regs_struct registers{};
  const auto place = reinterpret_cast<uintptr_t>(&registers);
  if (!askTrace(PTRACE_GETREGS, pid, place) || static_cast<int64_t>(registers.rax) != -EINTR ||
      std::ranges::count(kCalls, static_cast<int>(registers.orig_rax)) == 0) {
    return;
  }
  registers.rax = -kRestartUnlessHandled;
  askTrace(PTRACE_SETREGS, pid, place);
#endif
}

// One stop shows whether this kernel tells a tracer about calls.
bool attach(int pid) {
  HeldCall call{};
  if (!askTrace(PTRACE_SEIZE, pid) || !askTrace(PTRACE_INTERRUPT, pid)) return false;
  return waitpid(pid, nullptr, __WALL) == pid && readCall(pid, call) &&
         askTrace(PTRACE_SETOPTIONS, pid, kTraceOptions) && askTrace(PTRACE_CONT, pid);
}

// Signals pass through unchanged, and a process that one has stopped stays so until it is
// continued.
int trace(void* shared) {
  Watch& watch = *static_cast<Watch*>(shared);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  watch.mayAttach.await();
  watch.isAttached = attach(watch.tracedPid);
  watch.hasTried.announce();
  while (watch.isAttached) {
    int status = 0;
    const int pid = waitpid(-1, &status, __WALL);
    if (pid < 0 || (pid == watch.tracedPid && !WIFSTOPPED(status))) break;
    const int event = status >> 16;
    if (!WIFSTOPPED(status) || (event == PTRACE_EVENT_SECCOMP && !mayGoAhead(watch, pid))) continue;
    if (event == 0) repeatUnlessHandled(pid);
    const bool staysStopped = event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    askTrace(staysStopped ? PTRACE_LISTEN : PTRACE_CONT, pid, event == 0 ? WSTOPSIG(status) : 0);
  }
  return 0;
}

// A process cannot trace its own threads, so the tracer is one that shares the memory. It borrows
// the thread-local storage of this thread, which is not traced and only sleeps until an objection.
void hostTracer(Watch* watch) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  alignas(16) std::array<std::byte, size_t{256} << 10> stack;
  if (const int tracer =
          clone(trace, stack.data() + stack.size(), CLONE_VM | CLONE_FILES | CLONE_PARENT, watch);
      tracer > 0) {
    // Yama lets only an ancestor attach, unless it is told otherwise.
    prctl(PR_SET_PTRACER, tracer);
    watch->mayAttach.announce();
  } else {
    watch->hasTried.announce();
  }
  watch->hasObjected.await();
  if (const auto& objection = watch->objection) objection->refuse(*objection->path);
}

// Under another run's watch, trying to trace would itself be refused.
bool mayTrace() {
  static constinit SeccompProbe probe([] {
    canReadPaths();
    askTrace(PTRACE_CONT, 0);
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, nullptr);
  });
  bool isTraced = false;
  forEachLine("/proc/thread-self/status", [&isTraced](std::string_view line) {
    isTraced |= line.starts_with("TracerPid:") && !line.ends_with("\t0");
  });
  return !isTraced && probe.isSafe();
}

}  // namespace

void prepareChangeWatch() { mayTrace(); }

bool watchFileChanges(InspectChange inspect) {
  if (injectedFault("changeWatch") != 0 || !mayTrace() || !canReadPaths()) return false;
  // It lasts as long as the clone.
  auto* const watch = new Watch;
  watch->inspect = inspect;
  std::thread(hostTracer, watch).detach();
  watch->hasTried.await();
  return watch->isAttached && holdChangingCalls();
}

// The tracer is in the clone's process group, and ends with the clone.
void reapChangeWatch(int clonePid) {
  while (waitpid(-clonePid, nullptr, __WALL) < 0 && errno == EINTR) continue;
}

}  // namespace forkmark::os
