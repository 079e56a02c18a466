// The threads whose stacks are roots, and how they are stopped. All calls are under the Lock.
#pragma once

#include <atomic>
#include <list>
#include <map>

#include "libgc/kinds.h"

namespace forkmark::libgc {

// Objects that are set aside for one thread, which takes them with no lock.
using FreeLists = std::array<std::array<void*, kClassCount>, kMostKinds>;

struct Thread {
  FreeLists lists{};
  pthread_t id{};
  bool isMain = false;
  // The stack's cold end. The main thread's is GC_stackbottom, which programs write.
  Address bottom = 0;
  // While it is stopped or blocked: its hot end, with the registers above it.
  std::atomic<Address> top{0};
  // Inside GC_do_blocking, where it touches no object and need not be stopped.
  bool blocked = false;
  // The last stop that it has answered.
  std::atomic<uint32_t> answered{0};

  Extent stack() const;
};

// Null on a thread that is not registered.
inline thread_local constinit Thread* thisThread = nullptr;

class Threads {
 public:
  // Registers the caller as the main thread.
  Threads();

  const std::list<Thread>& all() const { return threads_; }
  void add(Address bottom);

  void remove();

  // Stops every other thread that is not blocked. False if one cannot be stopped where its stack is
  // known; then none is.
  bool stopOthers();
  void restartOthers();

  // For the child of a fork.
  void forgetOthers();

  // Arguments of threads that have not begun, and results that have not been joined. They are
  // roots.
  std::list<void*> arguments;
  std::map<pthread_t, void*> results;
  // For threads that allocate without being registered.
  FreeLists sharedLists{};

 private:
  bool awaitAnswers(uint32_t stop);

  std::list<Thread> threads_;
};

// The cold end of the calling thread's stack, or 0. It allocates, so call it outside the Lock.
Address findStackBottom();
int suspendSignal();

// Calls `next` with the caller's registers saved on the stack, above the address that it is given.
template <class Next>
[[gnu::noinline]] void withRegistersOnStack(const Next& next) {
  __builtin_unwind_init();
  [&]() __attribute__((noinline)) { next(addressOf(__builtin_frame_address(0))); }
  ();
  // Or the call would be a jump, made after the registers are restored.
  asm volatile("" ::: "memory");
}

}  // namespace forkmark::libgc
