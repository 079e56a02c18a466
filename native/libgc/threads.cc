#include "libgc/threads.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "libgc/variables.h"
#include "os/clock.h"
#include "os/threads.h"

namespace forkmark::libgc {
namespace {

constexpr uint64_t kPatienceNs = 5'000'000'000;
constexpr uint64_t kNapNs = 100'000'000;

// Odd while the world is stopped.
constinit std::atomic<uint32_t> stops{0};
constinit std::atomic<uint32_t> answers{0};

// On such a stack, the extent of the usual one is not known.
bool isOnSignalStack() {
  stack_t stack{};
  return sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) != 0;
}

// The kernel has saved every register on the stack, above this frame.
void suspend(int /*signal*/) {
  const uint32_t stop = stops;
  Thread* const thread = thisThread;
  if (stop % 2 == 0 || thread == nullptr || thread->blocked || thread->answered == stop) return;
  const int savedErrno = errno;
  thread->top = isOnSignalStack() ? 0 : addressOf(__builtin_frame_address(0));
  thread->answered = stop;
  answers++;
  os::wakeWord(answers);
  while (stops == stop) os::waitOnWord(stops, stop, kNapNs);
  errno = savedErrno;
}

// Only once there is a second thread, so that a program without one keeps the signal for itself.
void installHandler() {
  static constinit bool installed = false;
  if (std::exchange(installed, true)) return;
  struct sigaction action {};
  action.sa_handler = suspend;
  action.sa_flags = SA_RESTART;
  sigfillset(&action.sa_mask);
  // A thread that is stopped for good must not keep the program from being ended.
  for (const int fatal : {SIGINT, SIGQUIT, SIGABRT, SIGTERM}) {
    struct sigaction present {};
    sigaction(fatal, nullptr, &present);
    if (present.sa_handler == SIG_DFL) sigdelset(&action.sa_mask, fatal);
  }
  if (sigaction(suspendSignal(), &action, nullptr) != 0)
    fail("the signal that stops threads cannot be handled");
}

}  // namespace

int suspendSignal() { return settings.suspendSignal != 0 ? settings.suspendSignal : SIGPWR; }

Address findStackBottom() {
  pthread_attr_t attributes;
  void* lowest = nullptr;
  size_t bytes = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  return addressOf(lowest) + bytes;
}

Extent Thread::stack() const { return {top, isMain ? addressOf(GC_stackbottom) : bottom}; }

Threads::Threads() {
  if (GC_stackbottom == nullptr) GC_stackbottom = pointerTo<char>(findStackBottom());
  if (GC_stackbottom == nullptr) fail("the end of the stack cannot be found; is /proc mounted?");
  add(0);
  thisThread->isMain = true;
}

void Threads::add(Address bottom) {
  if (!threads_.empty()) installHandler();
  Thread& thread = threads_.emplace_back();
  thread.id = pthread_self();
  thread.bottom = bottom;
  thisThread = &thread;
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, suspendSignal());
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

void Threads::remove() {
  const Thread* gone = std::exchange(thisThread, nullptr);
  threads_.remove_if([gone](const Thread& thread) { return &thread == gone; });
}

void Threads::forgetOthers() {
  threads_.remove_if([](const Thread& thread) { return &thread != thisThread; });
  arguments.clear();
  results.clear();
}

bool Threads::stopOthers() {
  if (isOnSignalStack()) return false;
  const uint32_t stop = ++stops;
  if (thisThread != nullptr) thisThread->answered = stop;
  bool signalled = true;
  for (const Thread& thread : threads_) {
    if (&thread != thisThread && !thread.blocked)
      signalled &= pthread_kill(thread.id, suspendSignal()) == 0;
  }
  if (signalled && awaitAnswers(stop)) return true;
  restartOthers();
  return false;
}

bool Threads::awaitAnswers(uint32_t stop) {
  const uint64_t deadlineNs = os::monotonicNs() + kPatienceNs;
  bool stacksAreKnown = true;
  for (const Thread& thread : threads_) {
    if (&thread == thisThread || thread.blocked) continue;
    for (uint32_t seen = answers; thread.answered != stop; seen = answers) {
      if (os::monotonicNs() > deadlineNs) return false;
      os::waitOnWord(answers, seen, kNapNs);
    }
    stacksAreKnown &= thread.top != 0;
  }
  return stacksAreKnown;
}

void Threads::restartOthers() {
  stops++;
  if (threads_.size() > 1 || thisThread == nullptr) os::wakeWord(stops);
}

}  // namespace forkmark::libgc
