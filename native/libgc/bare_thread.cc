#include "libgc/bare_thread.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "os/raw_syscall.h"
#include "os/threads.h"

namespace forkmark::libgc {
namespace {

constexpr size_t kStackBytes = 64 << 10;
// A debugger must not take it for one of the program's threads.
constexpr int kProcessFlags = CLONE_VM | CLONE_FILES | CLONE_UNTRACED | CLONE_CHILD_CLEARTID;
constexpr int kThreadFlags = kProcessFlags | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD;

// The C library's own call would leave the signals that it uses itself unblocked.
uint64_t swapSignalMask(uint64_t mask) {
  uint64_t before = 0;
  os::rawSyscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &before, sizeof mask);
  return before;
}

}  // namespace

BareThread::~BareThread() {
  join();
  if (stack_ != nullptr) munmap(stack_, kStackBytes);
}

bool BareThread::start(Form form, int (*body)(void*), void* argument) {
  if (stack_ == nullptr) {
    void* const stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) return false;
    stack_ = stack;
  }
  form_ = form;
  running_ = 1;
  const uint64_t mask = swapSignalMask(~uint64_t{0});
  id_ = clone(body, static_cast<char*>(stack_) + kStackBytes,
              form == Form::kThread ? kThreadFlags : kProcessFlags, argument, nullptr, nullptr,
              &running_);
  swapSignalMask(mask);
  if (id_ < 0) disown();
  return isStarted();
}

void BareThread::join() {
  if (!isStarted()) return;
  const int id = std::exchange(id_, 0);
  if (form_ == Form::kProcess) {
    if (isRunning()) kill(id, SIGKILL);
    while (os::rawSyscall(SYS_wait4, id, nullptr, __WALL) == -EINTR) continue;
    running_ = 0;
    return;
  }
  while (isRunning()) os::waitOnWord(running_, 1, 100'000'000);
  // The kernel clears the word a little before it stops counting the thread.
  while (os::rawSyscall(SYS_tgkill, getpid(), id, 0) == 0) sched_yield();
}

}  // namespace forkmark::libgc
