// The one collector of the process, and the ways into it that the exported calls share.
#pragma once

#include <unistd.h>

#include "libgc/cycle.h"
#include "libgc/variables.h"

namespace forkmark::libgc {

struct Collector : State {
  Cycle cycle{*this};
  // The cycle of which the program's notifier has been told.
  uintptr_t notifiedCycle = 0;
  // The child of a vfork shares this memory, and can tell by this that it is not the program.
  pid_t processId = getpid();
};

// Null until the first call that needs it. It is never destroyed, since threads run on during
// exit().
inline constinit Collector* instance = nullptr;
// With interior pointers on, a pointer just past an object's end must still be inside it.
inline constinit size_t padBytes = 1;

// Holds the Lock, and starts the collector if need be.
class Locked {
 public:
  Locked() {
    if (instance == nullptr) [[unlikely]]
      initialise();
    if (*instance->isSettledIn == 0) [[unlikely]]
      settleInChild();
  }
  Collector* operator->() const { return instance; }

 private:
  static void initialise();
  static void settleInChild();

  Lock lock_;
};

// Calls the program's out-of-memory function if there is no room. `bytes` includes any padding.
void* allocateSlowly(size_t bytes, unsigned kind);
// Stores a list of free objects, or null if there is no room, before any cycle can start.
void allocateList(size_t bytes, unsigned kind, void** list);

inline void* allocateExactly(size_t bytes, unsigned kind) {
  Thread* const thread = thisThread;
  if (bytes > kLargestSlotBytes || thread == nullptr) [[unlikely]]
    return allocateSlowly(bytes, kind);
  void*& list = thread->lists.heads[kind][classOf(bytes)];
  void* const object = list;
  if (object == nullptr) [[unlikely]]
    return allocateSlowly(bytes, kind);
  list = *static_cast<void**>(object);
  // A capture may stop this thread here, and must find the rest of the list one way or the other.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  *static_cast<void**>(object) = nullptr;
  return object;
}

inline size_t plus(size_t bytes, size_t more) {
  return bytes + more < bytes ? SIZE_MAX : bytes + more;
}
inline void* allocate(size_t bytes, unsigned kind) {
  return allocateExactly(plus(bytes, padBytes), kind);
}

void deallocate(void* object);

// Runs the queued finalizers, and returns how many ran. Call it outside the Lock.
int runFinalizers();
// Runs the queued finalizers, or tells the program that it should.
void offerFinalizers();

// Releases the Lock, which the parent took before it forked.
void afterForkInChild();

// The caller's stack is a root from now until its thread ends. False if it already is.
bool registerThisThread(Address bottom);
void unregisterThisThread();

}  // namespace forkmark::libgc
