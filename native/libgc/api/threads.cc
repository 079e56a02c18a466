// The exported calls about threads, stacks and the lock.
#include <dlfcn.h>

#include <csignal>

#include "libgc/collector.h"
#include "os/threads.h"

using namespace forkmark::libgc;

namespace {

using Call = void* (*)(void*);

struct StackBase {
  void* bottom;
};

constexpr int kSuccess = 0;
constexpr int kDuplicate = 1;
constexpr int kUnimplemented = 3;

// It lies on the creator's stack, which keeps the argument alive until the new thread has it.
struct Start {
  Call body;
  void* argument;
  std::atomic<uint32_t> isTaken{0};
};

// Runs `leave` as its scope ends, also when the thread exits or is cancelled there.
template <class Leave>
struct AtExit {
  Leave leave;
  ~AtExit() { leave(); }
};
template <class Leave>
AtExit(Leave) -> AtExit<Leave>;

constinit std::atomic<uint64_t> threadsStarted{0};
constinit thread_local uint64_t ownNumber = 0;

// A result is a root until it is joined, which that of a detached thread never is.
void keepResult(void* result) {
  hasReturned = true;
  pthread_attr_t attributes;
  int state = PTHREAD_CREATE_JOINABLE;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getdetachstate(&attributes, &state);
    pthread_attr_destroy(&attributes);
  }
  if (state == PTHREAD_CREATE_JOINABLE)
    Locked()->threads.ended[pthread_self()] = {result, false, ownNumber};
}

void* runThread(void* given) {
  ownNumber = ++threadsStarted;
  const Address bottom = findStack().end;
  registerThisThread(bottom != 0 ? bottom : addressOf(__builtin_frame_address(0)));
  Start& start = *static_cast<Start*>(given);
  const Call body = start.body;
  void* const argument = start.argument;
  start.isTaken = 1;
  forkmark::os::wakeWord(start.isTaken);
  const AtExit leaving{[] {
    if (thisThread != nullptr) thisThread->lingers = true;
  }};
  void* result = body(argument);
  keepResult(result);
  return result;
}

void setBottom(Thread& thread, Address bottom) {
  thread.bottom = bottom;
  if (thread.isMain) GC_stackbottom = pointerTo<char>(bottom);
}

}  // namespace

FORKMARK_API int GC_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, Call body,
                                   void* argument) {
  Start start{body, argument};
  static_cast<void>(Locked());
  const int error = pthread_create(thread, attributes, runThread, &start);
  while (error == 0 && start.isTaken == 0) forkmark::os::waitOnWord(start.isTaken, 0, 100'000'000);
  return error;
}

// The id may be another thread's as soon as this one is joined, so only its own result is dropped.
// Two results may be equal, but a thread that has taken over the id has started since this call.
FORKMARK_API int GC_pthread_join(pthread_t thread, void** result) {
  void* own = nullptr;
  // Inside GC_do_blocking this frame is no root, so the result goes straight to its place.
  void** const place = result != nullptr ? result : &own;
  const uint64_t startedBefore = threadsStarted;
  const int error = pthread_join(thread, place);
  if (error != 0) return error;
  const Locked gc;
  const auto kept = gc->threads.ended.find(thread);
  if (kept != gc->threads.ended.end() && kept->second.result == *place &&
      kept->second.number <= startedBefore)
    gc->threads.ended.erase(kept);
  return 0;
}

FORKMARK_API int GC_pthread_detach(pthread_t thread) {
  const Locked gc;
  gc->threads.ended.erase(thread);
  return pthread_detach(thread);
}

// The signal that cancels a thread is blocked while the thread is stopped, so this needs no care.
FORKMARK_API int GC_pthread_cancel(pthread_t thread) { return pthread_cancel(thread); }

FORKMARK_API void GC_pthread_exit(void* result) {
  keepResult(result);
  pthread_exit(result);
}

FORKMARK_API int GC_pthread_sigmask(int how, const sigset_t* signals, sigset_t* before) {
  if (signals == nullptr || how == SIG_UNBLOCK) return pthread_sigmask(how, signals, before);
  sigset_t allowed = *signals;
  sigdelset(&allowed, suspendSignal());
  return pthread_sigmask(how, &allowed, before);
}

// A capture holds the loader's lock while it looks for data, so loading needs no care.
FORKMARK_API void* GC_dlopen(const char* path, int mode) { return dlopen(path, mode); }

FORKMARK_API void GC_allow_register_threads() { const Locked gc; }
FORKMARK_API int GC_thread_is_registered() { return thisThread != nullptr ? 1 : 0; }
FORKMARK_API int GC_register_my_thread(const StackBase* base) {
  return registerThisThread(addressOf(base->bottom)) ? kSuccess : kDuplicate;
}

FORKMARK_API int GC_unregister_my_thread() {
  if (thisThread != nullptr) unregisterThisThread();
  return kSuccess;
}

FORKMARK_API int GC_get_stack_base(StackBase* base) {
  base->bottom = pointerTo(findStack().end);
  return base->bottom != nullptr ? kSuccess : kUnimplemented;
}

FORKMARK_API void* GC_get_my_stackbottom(StackBase* base) {
  const Locked gc;
  if (thisThread == nullptr)
    fail("GC_get_my_stackbottom was called by a thread that is not registered");
  base->bottom = pointerTo(thisThread->stack().end);
  return thisThread;
}

// The program holds the lock, or has one thread.
FORKMARK_API void GC_set_stackbottom(Thread* thread, const StackBase* base) {
  if (instance == nullptr) {
    GC_stackbottom = static_cast<char*>(base->bottom);
  } else {
    setBottom(thread != nullptr ? *thread : *thisThread, addressOf(base->bottom));
  }
}

// The stacks are found without the arguments, which Boehm hardly reads and so programs may get
// wrong.
FORKMARK_API void GC_register_altstack() {
  const Extent stack = findStack();
  const Locked gc;
  if (thisThread != nullptr) thisThread->wholeStack = stack;
}

FORKMARK_API void* GC_call_with_stack_base(void* (*call)(StackBase*, void*), void* argument) {
  StackBase base{&base};
  void* result = call(&base, argument);
  // Without this the call would be a jump, and its frame could lie beyond the base.
  asm volatile("" : : "r"(&base) : "memory");
  return result;
}

FORKMARK_API void* GC_do_blocking(Call call, void* argument) {
  if (thisThread == nullptr) return call(argument);
  void* result = nullptr;
  withRegistersOnStack([&](Address top) {
    {
      const Lock lock;
      thisThread->top = top;
      thisThread->signalStackEnd = 0;
      thisThread->blocked = true;
    }
    const AtExit leaving{unblockThisThread};
    result = call(argument);
  });
  return result;
}

// The frames of the blocked call are scanned too, which is safe.
FORKMARK_API void* GC_call_with_gc_active(Call call, void* argument) {
  if (thisThread == nullptr)
    fail("GC_call_with_gc_active was called by a thread that is not registered");
  bool wasBlocked = false;
  Address blockedAt = 0;
  {
    const Lock lock;
    const Address frame = addressOf(__builtin_frame_address(0));
    if (thisThread->stack().end < frame) setBottom(*thisThread, frame);
    wasBlocked = thisThread->blocked;
    blockedAt = thisThread->top;
  }
  unblockThisThread();
  const AtExit leaving{[&] {
    const Lock lock;
    if (thisThread == nullptr || !wasBlocked) return;
    thisThread->top = blockedAt;
    thisThread->signalStackEnd = 0;
    thisThread->blocked = true;
  }};
  return call(argument);
}

// A thread that holds itself does so while it is blocked, and waits as it comes out.
FORKMARK_API void GC_suspend_thread(pthread_t thread) {
  const auto hold = [](void* id) -> void* {
    Locked()->threads.setHeld(addressOf(id), true);
    return nullptr;
  };
  thread == pthread_self() ? GC_do_blocking(hold, pointerTo(thread)) : hold(pointerTo(thread));
}
FORKMARK_API void GC_resume_thread(pthread_t thread) { Locked()->threads.setHeld(thread, false); }
FORKMARK_API int GC_is_thread_suspended(pthread_t thread) {
  return Locked()->threads.isHeld(thread) ? 1 : 0;
}

FORKMARK_API void GC_alloc_lock() { Lock::acquire(); }
FORKMARK_API void GC_alloc_unlock() { Lock::release(); }

FORKMARK_API void* GC_call_with_alloc_lock(Call call, void* argument) {
  const Lock lock;
  return call(argument);
}

FORKMARK_API int GC_get_suspend_signal() { return suspendSignal(); }
// This signal is never sent. Programs ask for it so as to leave it alone.
FORKMARK_API int GC_get_thr_restart_signal() { return SIGXCPU; }

FORKMARK_API void GC_set_suspend_signal(int signal) {
  if (instance == nullptr) settings.suspendSignal = signal;
}
