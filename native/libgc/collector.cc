#include "libgc/collector.h"

#include <sys/mman.h>

#include <climits>
#include <cstdlib>
#include <cstring>

#include "libgc/call_hooks.h"
#include "libgc/host.h"

namespace forkmark::libgc {
namespace {

constinit pthread_key_t threadEnd{};
// How deep this thread is in finalizers that its allocations have run, and how many chances to go
// deeper it has passed over since the last.
constinit thread_local unsigned finalizerDepth = 0;
constinit thread_local size_t finalizerChancesPassed = 0;
constinit size_t announcedBytes = 0;

// Other destructors may still use the heap, so this one asks to be called again as long as it can.
void onThreadEnd(void* round) {
  if (addressOf(round) < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
    pthread_setspecific(threadEnd, pointerTo(addressOf(round) + 1));
  } else if (thisThread != nullptr) {
    unregisterThisThread();
  }
}

// Runs `take` before and, if it gives nothing, after a full collection.
template <class Take>
void* withRoom(const Locked& gc, size_t bytes, const Take& take) {
  gc->cycle.assist(std::max<size_t>(bytes, 4 * kPageBytes));
  void* taken = take();
  if (taken == nullptr && bytes < gc->heap.pages.spaceBytes() && gc->cycle.makeRoom())
    taken = take();
  if (GC_on_heap_resize != nullptr &&
      gc->heap.pages.heldBytes() > announcedBytes + announcedBytes / 8) {
    announcedBytes = gc->heap.pages.heldBytes();
    GC_on_heap_resize(announcedBytes);
  }
  return taken;
}

FreeLists& ownLists(const Locked& gc) {
  return thisThread != nullptr ? thisThread->lists : gc->threads.sharedLists;
}

// A thread's first list of a size is short, and each later one twice as long, so what it sets aside
// follows what it uses. The more threads there are, the shorter their lists stay.
void* takeList(const Locked& gc, unsigned kind, size_t sizeClass) {
  constexpr size_t kFirstBytes = 128;
  constexpr uint8_t kMostDoublings = 9;
  const size_t mostBytes = std::max<size_t>(2048, (128 << 10) / (gc->threads.all().size() + 1));
  uint8_t& fillings = ownLists(gc).fillings[kind][sizeClass];
  const size_t bytes = std::min(kFirstBytes << fillings, mostBytes);
  if (fillings < kMostDoublings) fillings++;
  return gc->heap.takeList(kind, sizeClass, bytes);
}

void* allocateSmall(size_t bytes, unsigned kind) {
  const Locked gc;
  void*& list = ownLists(gc).heads[kind][classOf(bytes)];
  // A callback may fill the list during the cycle's steps, and use it up after them.
  return withRoom(gc, bytes, [&] {
    void* const object = list != nullptr ? list : takeList(gc, kind, classOf(bytes));
    if (object != nullptr) list = std::exchange(*static_cast<void**>(object), nullptr);
    return object;
  });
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
    // Stale words only keep garbage for a cycle, unless they pass for a descriptor, or for a
    // pointer that the verifier must find marked.
    if (kind >= kTyped || settings.stress) zero();
  }
  zero();
  return object;
}

// Garbage that has a finalizer is freed only by the collection after the one that finds it, so an
// allocation that fails is tried again once the finalizers have run.
template <class Attempt>
bool tryBetweenFinalizers(const Attempt& attempt) {
  constexpr int kMostTries = 3;
  for (int tries = 1;; tries++) {
    offerFinalizers();
    bool hasRoom = false;
    enterCollector([&] { hasRoom = attempt(); });
    if (hasRoom) return true;
    const Locked gc;
    if (tries < kMostTries && gc->finalizers.everQueued() > 0) continue;
    warn("GC Warning: out of memory; the heap holds %lu MiB\n", gc->heap.pages.usedBytes() / kMiB);
    return false;
  }
}

// The free lists of a thread that is gone are garbage, but for the uncollectable objects on them.
// A stray word may keep one of an opaque kind after the next has been reused, and its link would
// then pass for a vtable, so those links are cleared.
void dropLists(Collector& gc, const FreeLists& lists) {
  for (size_t index = 0; index < gc.heap.kinds.count(); index++) {
    const Kind& kind = gc.heap.kinds[index];
    if (!kind.uncollectable && !kind.isOpaque) continue;
    for (void* next : lists.heads[index]) {
      while (void* const object = next) {
        next = std::exchange(*static_cast<void**>(object), nullptr);
        if (kind.uncollectable) gc.cycle.free(addressOf(object));
      }
    }
  }
}

// The object's address stays in this function's own frame, where `wipeFinishedFrames` reaches it.
[[gnu::noinline]] bool runNextFinalizer() {
  if (thisThread != nullptr) thisThread->runningFinalizers++;
  const auto ready = Locked()->finalizers.takeReady();
  if (ready) ready->finalizer.run(pointerTo(ready->object), ready->finalizer.data);
  // A finalizer may have registered its thread.
  if (thisThread != nullptr && thisThread->runningFinalizers > 0) thisThread->runningFinalizers--;
  return ready.has_value();
}

// A finalizer leaves its object's address on the stack. A thread that then goes to sleep would keep
// that object through the unused words of its next frames.
[[gnu::noinline]] void wipeFinishedFrames() {
  std::array<char, 2048> frames;
  explicit_bzero(frames.data(), frames.size());
}

}  // namespace

void afterForkInChild() {
  // An old kernel does not wipe the page that this flag lies in.
  *instance->isSettledIn = 0;
  const Locked gc;
  Lock::release();
}

void Locked::initialise() {
  const Undisturbed undisturbed;
  readEnvironment();
  host::start();
  padBytes = GC_all_interior_pointers != 0 ? 1 : 0;
  instance = new Collector;
  *instance->isSettledIn = 1;
  if (!host::isSandboxed()) hookCalls();
  madvise(instance->forkPage.as<void>(), os::pageBytes(), MADV_WIPEONFORK);
  os::Child::expectSome();
  const auto close = [] { Locked()->cycle.close(); };
  if (pthread_key_create(&threadEnd, onThreadEnd) != 0 ||
      pthread_setspecific(threadEnd, pointerTo(1)) != 0 ||
      (settings.handlesForks &&
       pthread_atfork(Lock::acquire, Lock::release, afterForkInChild) != 0) ||
      std::atexit(close) != 0) {
    fail("the C library refuses a handler for threads, forks or the exit");
  }
  logStart();
}

void Locked::settleInChild() {
  *instance->isSettledIn = 1;
  instance->processId = getpid();
  instance->cycle.abandonInChild();
  for (const Thread& thread : instance->threads.all()) {
    if (&thread != thisThread) dropLists(*instance, thread.lists);
  }
  instance->threads.forgetOthers();
}

void* allocateSlowly(size_t bytes, unsigned kind) {
  void* object = nullptr;
  const bool hasRoom = tryBetweenFinalizers([&] {
    object = bytes > kLargestSlotBytes ? allocateLarge(bytes, kind) : allocateSmall(bytes, kind);
    return object != nullptr;
  });
  // What this allocation's own steps have queued should not wait for the next slow one.
  offerFinalizers();
  if (hasRoom) return object;
  const bool isPadded = bytes != SIZE_MAX && !instance->heap.kinds[kind].uncollectable;
  return GC_oom_fn(bytes - (isPadded ? padBytes : 0));
}

void allocateList(size_t bytes, unsigned kind, void** list) {
  tryBetweenFinalizers([&] {
    const Locked gc;
    if (bytes <= kLargestSlotBytes) {
      *list = withRoom(gc, bytes, [&] { return takeList(gc, kind, classOf(bytes)); });
    } else if (*list = allocateLarge(bytes, kind); *list != nullptr) {
      *static_cast<void**>(*list) = nullptr;
    }
    return *list != nullptr;
  });
}

void deallocate(void* object) {
  if (object == nullptr) return;
  const Locked gc;
  const Address base = addressOf(object);
  if (gc->heap.baseOf(base) != base) fail("GC_free was given an address that is not an object's");
  if (!gc->heap.isAllocated(base)) return;
  gc->finalizers.replace(base, {});
  gc->heap.explicitlyFreedBytes += gc->heap.pages.find(base)->bytes();
  gc->cycle.free(base);
}

int runFinalizers() {
  int count = 0;
  while (runNextFinalizer()) count++;
  if (count > 0) wipeFinishedFrames();
  return count;
}

void offerFinalizers() {
  if (instance == nullptr || !instance->finalizers.anyReady() || Lock::depth() > 0) return;
  if (GC_finalize_on_demand != 0) {
    const bool isNews = std::exchange(Locked()->notifiedCycle, GC_gc_no) != GC_gc_no;
    if (isNews && GC_finalizer_notifier != nullptr) GC_finalizer_notifier();
    return;
  }
  // A finalizer that allocates comes here again. Each level passes over twice as many chances as
  // the last, so the depth is logarithmic, and a finalizer that never returns holds up no others.
  if (finalizerDepth > 0 && ++finalizerChancesPassed < size_t{1} << finalizerDepth) return;
  finalizerChancesPassed = 0;
  finalizerDepth++;
  runFinalizers();
  finalizerDepth = 0;
}

bool registerThisThread(Address bottom) {
  const Locked gc;
  // Under Boehm, a thread that lingers here would be unregistered by now.
  if (thisThread != nullptr) return std::exchange(thisThread->lingers, false);
  if (pthread_setspecific(threadEnd, pointerTo(1)) != 0)
    fail("the C library cannot note a thread's end");
  gc->threads.add(bottom);
  return true;
}

void unregisterThisThread() {
  const Locked gc;
  dropLists(*instance, thisThread->lists);
  // The pager may be using this thread's thread-local storage, which is about to go.
  gc->cycle.endPager();
  gc->threads.remove();
}

}  // namespace forkmark::libgc
