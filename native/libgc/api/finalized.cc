// GC_finalized_malloc: objects whose finalizer runs as they are freed. A word before the program's
// part points to the finalizer, plus one, which tells an object from a slot on a free list.
#include "libgc/collector.h"

using namespace forkmark::libgc;

namespace {

// Boehm's GC_finalizer_closure.
struct FinalizerClosure {
  void (*run)(void* object, void* data);
  void* data;
};

constexpr Address kClosureTag = 1;
// 0 until GC_init_finalized_malloc.
constinit unsigned finalizedKind = 0;

int runClosure(void* base) {
  auto* const header = static_cast<Address*>(base);
  if ((*header & kClosureTag) != 0) {
    const auto* closure = pointerTo<const FinalizerClosure>(*header - kClosureTag);
    closure->run(header + 1, closure->data);
  }
  return 0;
}

}  // namespace

FORKMARK_API void GC_init_finalized_malloc() {
  const Locked gc;
  if (finalizedKind != 0) return;
  gc->heap.kinds.isDisplacement[kWordBytes] = true;
  gc->heap.kinds.isDisplacement[kClosureTag] = true;
  finalizedKind = gc->heap.kinds.add({kLength, true, true, false});
  gc->heap.kinds.setDisclaim(finalizedKind, runClosure, true);
}

FORKMARK_API void* GC_finalized_malloc(size_t bytes, const FinalizerClosure* closure) {
  if (finalizedKind == 0) fail("GC_finalized_malloc was called before GC_init_finalized_malloc");
  auto* const header = static_cast<Address*>(allocate(plus(bytes, kWordBytes), finalizedKind));
  if (header == nullptr) return nullptr;
  *header = addressOf(closure) + kClosureTag;
  return header + 1;
}
