// The exported calls about what stays alive: roots, finalizers, links, and collections.
#include "libgc/collector.h"

using namespace forkmark::libgc;

namespace {

using Finalize = void (*)(void*, void*);

Extent between(const void* begin, const void* end) { return {addressOf(begin), addressOf(end)}; }

void push(const Extent& range, bool now, const char* name) {
  if (FieldVisitor* visitor = FieldVisitor::ofRunningProcedure()) {
    for (Address at = forkmark::os::roundUp(range.begin, kWordBytes); at + kWordBytes <= range.end;
         at += kWordBytes) {
      visitor->root(wordAt(at));
    }
  } else if (instance != nullptr && instance->roots.isGathering()) {
    instance->roots.push(range, now);
  } else {
    fail(name, " was called outside a collection");
  }
}

// Boehm ignores a finalizer for anything that is not an object's start, and so does this.
void setFinalizer(void* object, const Finalizer& finalizer, Finalize* oldRun, void** oldData) {
  const Locked gc;
  const Address base = addressOf(object);
  const bool isObject = base != 0 && gc->heap.baseOf(base) == base;
  const Finalizer old = isObject ? gc->finalizers.replace(base, finalizer) : Finalizer{};
  if (oldRun != nullptr) *oldRun = old.run;
  if (oldData != nullptr) *oldData = old.data;
}

Address linkAt(void** link) {
  if (link == nullptr || addressOf(link) % kWordBytes != 0)
    fail("a disappearing link must be an aligned word");
  return addressOf(link);
}

bool collect(bool giveAllBack) {
  bool collected = false;
  enterCollector([&] {
    const Locked gc;
    if (thisThread == nullptr) fail("a thread that is not registered asked for a collection");
    collected = gc->cycle.collect(giveAllBack);
  });
  offerFinalizers();
  return collected;
}

}  // namespace

FORKMARK_API void GC_init() { const Locked gc; }
FORKMARK_API int GC_is_init_called() { return instance != nullptr ? 1 : 0; }

FORKMARK_API void GC_gcollect() { collect(false); }
FORKMARK_API void GC_gcollect_and_unmap() { collect(true); }
// Once begun, the collection runs to its end.
FORKMARK_API int GC_try_to_collect(int (*shouldStop)()) {
  return shouldStop() == 0 && collect(false) ? 1 : 0;
}
FORKMARK_API void GC_start_incremental_collection() {
  enterCollector([] { Locked()->cycle.startNow(); });
}

// Programs call this until it answers 0, and a clone's mark needs none of their time.
FORKMARK_API int GC_collect_a_little() {
  bool hasMore = false;
  enterCollector([&] {
    const Locked gc;
    gc->cycle.assist(4 * kPageBytes);
    hasMore = gc->marksAreFinal;
  });
  offerFinalizers();
  return hasMore ? 1 : 0;
}

FORKMARK_API void GC_disable() {
  const Lock lock;
  GC_dont_gc++;
}
FORKMARK_API void GC_enable() {
  const Lock lock;
  GC_dont_gc--;
}
FORKMARK_API int GC_is_disabled() { return GC_dont_gc != 0 ? 1 : 0; }

FORKMARK_API void GC_add_roots(void* begin, void* end) { Locked()->roots.add(between(begin, end)); }
FORKMARK_API void GC_remove_roots(void* begin, void* end) {
  Locked()->roots.remove(between(begin, end));
}
FORKMARK_API void GC_clear_roots() { Locked()->roots.clear(); }
FORKMARK_API void GC_exclude_static_roots(void* begin, void* end) {
  Locked()->roots.exclude(between(begin, end));
}
FORKMARK_API void GC_clear_exclusion_table() { Locked()->roots.clearExclusions(); }

FORKMARK_API void GC_push_all(void* begin, void* end) {
  push(between(begin, end), false, __func__);
}
FORKMARK_API void GC_push_all_eager(void* begin, void* end) {
  push(between(begin, end), true, __func__);
}
FORKMARK_API void GC_push_conditional(void* begin, void* end, int /*all*/) {
  push(between(begin, end), false, __func__);
}

// Called from the roots callback or a mark procedure, this makes the object a root. Otherwise it
// only keeps the object from the sweep.
FORKMARK_API void GC_set_mark_bit(const void* object) {
  const Locked gc;
  if (gc->roots.isGathering() || FieldVisitor::ofRunningProcedure() != nullptr)
    return push(between(&object, &object + 1), true, __func__);
  const Address base = gc->heap.baseOf(addressOf(object));
  if (gc->mayReadMarks() && base != 0) gc->heap.spare(base);
}

FORKMARK_API int GC_is_marked(const void* object) {
  const Locked gc;
  const Address address = addressOf(object);
  return (gc->mayReadMarks() ? gc->heap.isDead(address) : gc->heap.isFree(address)) ? 0 : 1;
}

FORKMARK_API void GC_enumerate_reachable_objects_inner(void (*visit)(void*, size_t, void*),
                                                       void* data) {
  const Locked gc;
  const bool hasMarks = gc->mayReadMarks();
  gc->heap.forEachObject([](const Kind& /*kind*/) { return true; },
                         [&](Address object) {
                           if (!hasMarks || !gc->heap.isUnreached(object))
                             visit(pointerTo(object), gc->heap.pages.find(object)->bytes(), data);
                         });
}

FORKMARK_API void GC_register_disclaim_proc(int kind, DisclaimProcedure disclaim, int scansDead) {
  const Locked gc;
  if (static_cast<size_t>(kind) >= gc->heap.kinds.count())
    fail("GC_register_disclaim_proc was given a kind that GC_new_kind did not make");
  gc->heap.kinds.setDisclaim(kind, disclaim, scansDead != 0);
}

FORKMARK_API void GC_register_finalizer(void* object, Finalize run, void* data, Finalize* oldRun,
                                        void** oldData) {
  setFinalizer(object, {run, data, Finalizer::Order::kAllItReaches}, oldRun, oldData);
}
FORKMARK_API void GC_register_finalizer_ignore_self(void* object, Finalize run, void* data,
                                                    Finalize* oldRun, void** oldData) {
  setFinalizer(object, {run, data, Finalizer::Order::kIgnoringSelf}, oldRun, oldData);
}
FORKMARK_API void GC_register_finalizer_no_order(void* object, Finalize run, void* data,
                                                 Finalize* oldRun, void** oldData) {
  setFinalizer(object, {run, data, Finalizer::Order::kNone}, oldRun, oldData);
}
FORKMARK_API void GC_register_finalizer_unreachable(void* object, Finalize run, void* data,
                                                    Finalize* oldRun, void** oldData) {
  setFinalizer(object, {run, data, Finalizer::Order::kLast}, oldRun, oldData);
}
FORKMARK_ALIAS(GC_debug_register_finalizer, GC_register_finalizer);
FORKMARK_ALIAS(GC_debug_register_finalizer_ignore_self, GC_register_finalizer_ignore_self);
FORKMARK_ALIAS(GC_debug_register_finalizer_no_order, GC_register_finalizer_no_order);
FORKMARK_ALIAS(GC_debug_register_finalizer_unreachable, GC_register_finalizer_unreachable);

FORKMARK_API int GC_should_invoke_finalizers() {
  settings.watchesFinalizers = true;
  return instance != nullptr && instance->finalizers.anyReady() ? 1 : 0;
}
FORKMARK_API int GC_invoke_finalizers() {
  return GC_should_invoke_finalizers() != 0 ? runFinalizers() : 0;
}

// Every object that has a finalizer survives a mark, so none is queued that a sweep will free.
FORKMARK_API void GC_finalize_all() {
  collect(false);
  do {
    Locked()->finalizers.enqueueAll();
  } while (runFinalizers() > 0);
}

FORKMARK_API int GC_general_register_disappearing_link(void** link, const void* target) {
  return Locked()->links.add(linkAt(link), addressOf(target));
}

// The link lies in the object whose death it waits for.
FORKMARK_API int GC_register_disappearing_link(void** link) {
  const Locked gc;
  const Address holder = gc->heap.baseOf(linkAt(link));
  if (holder == 0) fail("GC_register_disappearing_link: the link is not in an object");
  return gc->links.add(addressOf(link), holder);
}

FORKMARK_API int GC_move_disappearing_link(void** from, void** to) {
  return Locked()->links.move(addressOf(from), linkAt(to));
}
FORKMARK_API int GC_unregister_disappearing_link(void** link) {
  return Locked()->links.remove(addressOf(link)) ? 1 : 0;
}
FORKMARK_API int GC_register_long_link(void** link, const void* target) {
  return Locked()->longLinks.add(linkAt(link), addressOf(target));
}
FORKMARK_API int GC_move_long_link(void** from, void** to) {
  return Locked()->longLinks.move(addressOf(from), linkAt(to));
}
FORKMARK_API int GC_unregister_long_link(void** link) {
  return Locked()->longLinks.remove(addressOf(link)) ? 1 : 0;
}
