// The threads whose stacks are roots, and how they are stopped. All calls are under the Lock.
#pragma once

#include <atomic>
#include <list>
#include <map>

#include "libgc/kinds.h"

namespace forkmark::libgc {

// Objects that are set aside for one thread, which takes them with no lock.
struct FreeLists {
  std::array<std::array<void*, kClassCount>, kMostKinds> heads{};
  // How often each list has been filled, up to a small number. Each filling is twice the last.
  std::array<std::array<uint8_t, kClassCount>, kMostKinds> fillings{};
};

struct Thread {
  FreeLists lists;
  pthread_t id{};
  bool isMain = false;
  // The stack's cold end. The main thread's is GC_stackbottom, which programs write.
  Address bottom = 0;
  // While the thread stands still: the stack's hot end, with the registers above it.
  std::atomic<Address> top{0};
  // The end of the signal stack on which it stands still, or 0. The hot end of its usual stack is
  // then not known, so the world can be stopped only if `wholeStack` can stand in for that.
  std::atomic<Address> signalStackEnd{0};
  // Set by GC_register_altstack.
  Extent wholeStack{};
  // Whether it is inside GC_do_blocking, where it touches no object and need not be stopped.
  bool blocked = false;
  // How many finalizers the thread is in the middle of.
  std::atomic<unsigned> runningFinalizers{0};
  // Set once its start function has been left. It stays registered only for the sake of
  // destructors.
  bool lingers = false;
  // The number of the last stop that it has answered.
  std::atomic<uint32_t> answered{0};
  // Set when a stop has given up waiting for it. Its signal handler clears this.
  std::atomic<bool> isLate{false};
  // Counts the calls of GC_suspend_thread and GC_resume_thread, so it is odd between the two.
  std::atomic<uint32_t> holds{0};
  std::atomic<uint32_t> answeredHold{0};

  bool isHeld() const { return holds % 2 == 1; }
  Extent stack() const;
};

// Null on a thread that is not registered.
inline thread_local constinit Thread* thisThread = nullptr;

// Whether this thread's start function has ended. A destructor may register the thread again.
inline thread_local constinit bool hasReturned = false;

class Threads {
 public:
  struct Ended {
    void* result;
    bool isHeld;
    // Which of the threads from GC_pthread_create it was, counting from 1. Otherwise 0.
    uint64_t number;
  };

  // Registers the caller as the main thread.
  Threads();

  const std::list<Thread>& all() const { return threads_; }
  // These two are for the calling thread.
  void add(Address bottom);
  void remove();

  // Stops every other thread that is not blocked. False if one does not answer, or answers from
  // where its stack is not known; then none is stopped.
  bool stopOthers();
  void restartOthers();
  // False while a thread that a stop gave up on has still not taken its signal. Never waits.
  bool areResponsive();

  // For GC_suspend_thread and its kin. A thread that is not known is never held.
  void setHeld(pthread_t id, bool held);
  bool isHeld(pthread_t id);

  // For the child of a fork.
  void forgetOthers();

  // The threads that have returned and are yet to be joined. Their results are roots.
  std::map<pthread_t, Ended> ended;
  // For threads that allocate without being registered.
  FreeLists sharedLists;

 private:
  Thread* find(pthread_t id);
  bool awaitAnswers(uint32_t stop);

  std::list<Thread> threads_;
  // When a late thread is to get its signal again, or 0 if none is late.
  uint64_t remindAtNs_ = 0;
};

// Ends the caller's time in GC_do_blocking, once it is not held. Call it outside the Lock.
void unblockThisThread();

// The calling thread's stack, or zeros. It allocates, so call it outside the Lock.
Extent findStack();
int suspendSignal();

// Calls `next` with the caller's registers saved on the stack, above the address that it is given.
template <class Next>
[[gnu::noinline]] void withRegistersOnStack(const Next& next) {
  __builtin_unwind_init();
  [&]() __attribute__((noinline)) { next(addressOf(__builtin_frame_address(0))); }
  ();
  // Without this the call would be a jump, made after the registers are restored.
  asm volatile("" ::: "memory");
}

// Where the program's part of this thread's stack ends, during a call that may collect.
inline thread_local constinit Address programStackTop = 0;

// Makes a call that may collect. The collector's own frames are then no roots, which matters
// because their unused words hold whatever the program's finished calls have left there.
template <class Call>
void enterCollector(const Call& call) {
  withRegistersOnStack([&call](Address top) {
    const Address outer = std::exchange(programStackTop, top);
    call();
    programStackTop = outer;
  });
}

}  // namespace forkmark::libgc
