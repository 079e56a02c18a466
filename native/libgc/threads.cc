#include "libgc/threads.h"

#include <ucontext.h>
#include <unistd.h>

#include <csignal>

#include "freeze/watchdog.h"
#include "libgc/host.h"
#include "libgc/variables.h"
#include "os/threads.h"

// Where the main thread's stack was when the program began.
extern "C" void* __libc_stack_end;  // NOLINT(bugprone-reserved-identifier)

namespace forkmark::libgc {
namespace {

constexpr uint64_t kNapNs = 100'000'000;

// Counts stops and restarts, so it is odd while the world is stopped.
constinit std::atomic<uint32_t> stops{0};
constinit std::atomic<uint32_t> answers{0};

// The end of the signal stack if the frame is on it, and otherwise 0.
Address endOfStackWith(Address frame, const stack_t& stack) {
  return frame - addressOf(stack.ss_sp) < stack.ss_size ? addressOf(stack.ss_sp) + stack.ss_size
                                                        : 0;
}

// The kernel has saved every register on the stack, above this frame.
void suspend(int /*signal*/, siginfo_t* /*about*/, void* context) {
  Thread* const thread = thisThread;
  if (thread == nullptr) return;
  thread->isLate = false;
  if (thread->blocked) return;
  const Address top = addressOf(__builtin_frame_address(0));
  const auto standStill = [&] {
    thread->top = top;
    thread->signalStackEnd = endOfStackWith(top, static_cast<ucontext_t*>(context)->uc_stack);
  };
  for (uint32_t hold = thread->holds; hold % 2 == 1; hold = thread->holds) {
    standStill();
    thread->answeredHold = hold;
    os::wakeWord(thread->answeredHold);
    os::waitOnWord(thread->holds, hold, kNapNs);
  }
  const uint32_t stop = stops;
  if (stop % 2 == 0 || thread->answered == stop) return;
  standStill();
  thread->answered = stop;
  answers++;
  os::wakeWord(answers);
  while (stops == stop) os::waitOnWord(stops, stop, kNapNs);
}

// The handler is installed only once there is a second thread, so that a program without one keeps
// the signal for itself.
void installHandler() {
  static constinit bool installed = false;
  if (std::exchange(installed, true)) return;
  struct sigaction action {};
  action.sa_sigaction = suspend;
  action.sa_flags = SA_RESTART | SA_SIGINFO;
  sigfillset(&action.sa_mask);
  // A cancelled thread would run its clean-up handlers in the middle of the mark. The C library
  // cancels by the first real-time signal, which its own calls refuse to put into a set.
  action.sa_mask.__val[0] |= 1UL << (__SIGRTMIN - 1);
  // A thread that is stopped for good must not keep the program from being ended.
  for (const int fatal : {SIGINT, SIGQUIT, SIGABRT, SIGTERM}) {
    struct sigaction present {};
    sigaction(fatal, nullptr, &present);
    if (present.sa_handler == SIG_DFL) sigdelset(&action.sa_mask, fatal);
  }
  if (sigaction(suspendSignal(), &action, nullptr) != 0)
    fail("the signal that stops threads cannot be handled");
}

bool mustBeStopped(const Thread& thread) {
  return &thread != thisThread && !thread.blocked && !thread.isHeld();
}

bool sendSignal(const Thread& thread) { return pthread_kill(thread.id, suspendSignal()) == 0; }

void tell(Event event, const Thread& thread) {
  if (settings.onThreadEvent != nullptr) settings.onThreadEvent(event, pointerTo(thread.id));
}

}  // namespace

int suspendSignal() { return settings.suspendSignal != 0 ? settings.suspendSignal : SIGPWR; }

// For the main thread the C library reads /proc, which may not be there. That thread's stack is
// mapped only as it grows, so the extent keeps to the usual limit, and clear of its very end.
Extent findStack() {
  const bool isMain = os::threadId() == os::processId();
  pthread_attr_t attributes;
  void* lowest = nullptr;
  size_t bytes = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0)
    return isMain ? Extent{addressOf(__libc_stack_end), addressOf(__libc_stack_end)} : Extent{};
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  const Address end = addressOf(lowest) + bytes;
  return {end - (isMain ? std::min(bytes, 8 * kMiB) / 64 * 63 : bytes), end};
}

Extent Thread::stack() const { return {top, isMain ? addressOf(GC_stackbottom) : bottom}; }

Threads::Threads() {
  if (GC_stackbottom == nullptr) GC_stackbottom = pointerTo<char>(findStack().end);
  if (GC_stackbottom == nullptr) fail("the end of the stack cannot be found");
  add(0);
  thisThread->isMain = true;
}

void Threads::add(Address bottom) {
  if (!threads_.empty()) installHandler();
  Thread& thread = threads_.emplace_back();
  thread.id = pthread_self();
  thread.bottom = bottom;
  thisThread = &thread;
  // The id may be that of a thread that was joined behind the collector's back.
  if (!hasReturned) ended.erase(thread.id);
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
  ended.clear();
}

bool Threads::stopOthers() {
  stack_t signalStack{};
  if (!host::isSandboxed()) sigaltstack(nullptr, &signalStack);
  thisThread->signalStackEnd = endOfStackWith(programStackTop, signalStack);
  const uint32_t stop = ++stops;
  thisThread->answered = stop;
  bool signalled = true;
  for (const Thread& thread : threads_) {
    if (!mustBeStopped(thread)) continue;
    signalled &= sendSignal(thread);
    tell(Event::kThreadSuspended, thread);
  }
  if (signalled && awaitAnswers(stop)) return true;
  restartOthers();
  return false;
}

// The watchdog does not count the time for which the whole process was suspended. A debugger may
// swallow the signal, so it is sent again after each nap.
bool Threads::awaitAnswers(uint32_t stop) {
  freeze::Watchdog watchdog;
  for (Thread& thread : threads_) {
    for (uint32_t seen = answers; mustBeStopped(thread) && thread.answered != stop;
         seen = answers) {
      if (watchdog.expired(seen)) {
        thread.isLate = true;
        remindAtNs_ = os::monotonicNs();
        warn(
            "GC Warning: a thread does not answer signal %lu; nothing is collected until it does\n",
            suspendSignal());
        return false;
      }
      os::waitOnWord(answers, seen, kNapNs);
      if (answers == seen) sendSignal(thread);
    }
  }
  return std::ranges::all_of(threads_, [](const Thread& thread) {
    return thread.signalStackEnd == 0 || thread.wholeStack.bytes() > 0;
  });
}

bool Threads::areResponsive() {
  if (remindAtNs_ == 0) return true;
  const auto late = std::ranges::find_if(
      threads_, [](const Thread& thread) { return thread.isLate && mustBeStopped(thread); });
  if (late == threads_.end()) {
    remindAtNs_ = 0;
  } else if (os::monotonicNs() >= remindAtNs_) {
    sendSignal(*late);
    remindAtNs_ = os::monotonicNs() + kNapNs;
  }
  return remindAtNs_ == 0;
}

void Threads::restartOthers() {
  stops++;
  if (threads_.size() > 1) os::wakeWord(stops);
  for (const Thread& thread : threads_) {
    if (mustBeStopped(thread)) tell(Event::kThreadRestarted, thread);
  }
}

Thread* Threads::find(pthread_t id) {
  const auto found = std::ranges::find(threads_, id, &Thread::id);
  return found == threads_.end() ? nullptr : &*found;
}

void Threads::setHeld(pthread_t id, bool held) {
  if (const auto found = ended.find(id); found != ended.end()) found->second.isHeld = held;
  Thread* const thread = find(id);
  if (thread == nullptr || thread->isHeld() == held) return;
  const uint32_t hold = ++thread->holds;
  if (!held) return os::wakeWord(thread->holds);
  while (!thread->blocked && thread->answeredHold != hold) {
    const uint32_t seen = thread->answeredHold;
    sendSignal(*thread);
    if (seen != hold) os::waitOnWord(thread->answeredHold, seen, kNapNs);
  }
}

bool Threads::isHeld(pthread_t id) {
  if (const Thread* thread = find(id)) return thread->isHeld();
  return ended.contains(id) && ended[id].isHeld;
}

void unblockThisThread() {
  for (Thread* const thread = thisThread; thread != nullptr;) {
    uint32_t hold = 0;
    {
      const Lock lock;
      hold = thread->holds;
      thread->blocked = hold % 2 == 1;
    }
    if (hold % 2 == 0) return;
    os::waitOnWord(thread->holds, hold, kNapNs);
  }
}

}  // namespace forkmark::libgc
