#include "libgc/collector.h"

#include <sys/mman.h>

#include <climits>
#include <cstdlib>
#include <cstring>

namespace forkmark::libgc {
namespace {

constinit pthread_key_t threadEnd{};
// Not a flag, which a finalizer that never returns would leave set for good.
constinit thread_local uintptr_t finalizingInCycle = UINTPTR_MAX;
constinit size_t announcedBytes = 0;

// Other destructors may still use the heap, so this one asks to be called again as long as it can.
void onThreadEnd(void* round) {
  if (addressOf(round) < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
    pthread_setspecific(threadEnd, pointerTo(addressOf(round) + 1));
  } else if (thisThread != nullptr) {
    unregisterThisThread();
  }
}

void afterForkInChild() {
  // For a kernel that does not wipe it.
  *instance->isSettledIn = 0;
  const Locked gc;
  Lock::release();
}

// Runs `take` before and, if it gives nothing, after a full collection.
template <class Take>
void* withRoom(const Locked& gc, size_t bytes, const Take& take) {
  gc->cycle.assist(std::max<size_t>(bytes, 4 * kPageBytes));
  void* taken = take();
  if (taken == nullptr && bytes < gc->heap.pages.reservedBytes() && gc->cycle.makeRoom())
    taken = take();
  if (taken == nullptr)
    warn("GC Warning: out of memory; the heap holds %lu MiB\n", gc->heap.pages.usedBytes() / kMiB);
  if (GC_on_heap_resize != nullptr &&
      gc->heap.pages.heldBytes() > announcedBytes + announcedBytes / 8) {
    announcedBytes = gc->heap.pages.heldBytes();
    GC_on_heap_resize(announcedBytes);
  }
  return taken;
}

void* allocateSmall(size_t bytes, unsigned kind) {
  const Locked gc;
  void*& list =
      (thisThread != nullptr ? thisThread->lists : gc->threads.sharedLists)[kind][classOf(bytes)];
  // A callback of the cycle may have filled the list.
  const auto take = [&] {
    return list != nullptr ? list : gc->heap.takeList(kind, classOf(bytes));
  };
  void* const object = list != nullptr ? list : withRoom(gc, bytes, take);
  if (object != nullptr) list = std::exchange(*static_cast<void**>(object), nullptr);
  return object;
}

void* allocateLarge(size_t bytes, unsigned kind) {
  Extent stale{};
  const auto zero = [&stale] {
    std::fill(pointerTo<char>(stale.begin), pointerTo<char>(stale.end), 0);
    stale = {};
  };
  void* object = nullptr;
  {
    const Locked gc;
    object = withRoom(gc, bytes, [&] { return gc->heap.takeLarge(kind, bytes, stale); });
    // Stale words only keep garbage for a cycle, unless they pass for a descriptor.
    if (kind >= kTyped) zero();
  }
  zero();
  return object;
}

}  // namespace

void Locked::initialise() {
  readEnvironment();
  padBytes = GC_all_interior_pointers != 0 ? 1 : 0;
  instance = new Collector;
  *instance->isSettledIn = 1;
  madvise(instance->forkPage.as<void>(), os::pageBytes(), MADV_WIPEONFORK);
  os::Child::expectSome();
  const auto close = [] { Locked()->cycle.close(); };
  if (pthread_key_create(&threadEnd, onThreadEnd) != 0 ||
      pthread_setspecific(threadEnd, pointerTo(1)) != 0 ||
      pthread_atfork(Lock::acquire, Lock::release, afterForkInChild) != 0 ||
      std::atexit(close) != 0) {
    fail("the C library refuses a handler for threads, forks or the exit");
  }
  logStart();
}

void Locked::settleInChild() {
  *instance->isSettledIn = 1;
  instance->threads.forgetOthers();
  instance->cycle.abandonInChild();
}

void* allocateSlowly(size_t bytes, unsigned kind) {
  offerFinalizers();
  void* const object =
      bytes > kLargestSlotBytes ? allocateLarge(bytes, kind) : allocateSmall(bytes, kind);
  return object != nullptr ? object : GC_oom_fn(bytes - (bytes == SIZE_MAX ? 0 : padBytes));
}

void allocateList(size_t bytes, unsigned kind, void** list) {
  offerFinalizers();
  if (bytes > kLargestSlotBytes) {
    void* const object = allocateLarge(bytes, kind);
    if (object != nullptr) *static_cast<void**>(object) = nullptr;
    *list = object;
    return;
  }
  const Locked gc;
  *list = withRoom(gc, bytes, [&] { return gc->heap.takeList(kind, classOf(bytes)); });
}

void deallocate(void* object) {
  if (object == nullptr) return;
  const Locked gc;
  const Address base = addressOf(object);
  if (gc->heap.baseOf(base) != base) fail("GC_free was given an address that is not an object's");
  if (!gc->heap.isAllocated(base)) return;
  gc->finalizers.replace(base, {});
  // Had the program hidden the object, the clone would condemn whatever took its slot.
  if (gc->cycle.isMarking() && !gc->heap.kinds[gc->heap.pages.find(base)->kind].uncollectable)
    return;
  gc->heap.free(base, gc->cycle.marksAreIn());
}

int runFinalizers() {
  int count = 0;
  while (const auto ready = Locked()->finalizers.takeReady()) {
    ready->finalizer.run(pointerTo(ready->object), ready->finalizer.data);
    count++;
  }
  return count;
}

void offerFinalizers() {
  if (Lock::depth() > 0 || finalizingInCycle == GC_gc_no) return;
  {
    const Locked gc;
    if (!gc->finalizers.anyReady()) return;
    // Once for each cycle, when all of its finalizers are queued.
    if (GC_finalize_on_demand != 0 &&
        (gc->cycle.isSettling() || std::exchange(gc->notifiedCycle, GC_gc_no) == GC_gc_no)) {
      return;
    }
  }
  if (GC_finalize_on_demand != 0) {
    if (GC_finalizer_notifier != nullptr) GC_finalizer_notifier();
    return;
  }
  finalizingInCycle = GC_gc_no;
  runFinalizers();
  finalizingInCycle = UINTPTR_MAX;
}

bool registerThisThread(Address bottom) {
  const Locked gc;
  if (thisThread != nullptr) return false;
  if (pthread_setspecific(threadEnd, pointerTo(1)) != 0)
    fail("the C library cannot note a thread's end");
  gc->threads.add(bottom);
  return true;
}

// Its free lists are garbage from now on, but for the uncollectable objects on them.
void unregisterThisThread() {
  const Locked gc;
  for (const unsigned kind : {kUncollectable, kPointerFreeUncollectable}) {
    for (void* object : thisThread->lists[kind]) {
      while (object != nullptr) deallocate(std::exchange(object, *static_cast<void**>(object)));
    }
  }
  gc->threads.remove();
}

}  // namespace forkmark::libgc
