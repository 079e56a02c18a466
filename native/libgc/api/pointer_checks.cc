// The checks on pointers that gc.h's macros call under GC_DEBUG. Each returns the pointer, and
// reports a failure to a procedure that the program may replace.
#include "libgc/collector.h"

using namespace forkmark::libgc;

extern "C" {
FORKMARK_EXPORT void (*GC_same_obj_print_proc)(void*, void*) = [](void* /*one*/, void* /*other*/) {
  fail("GC_same_obj: the pointers are not in the same object");
};
FORKMARK_EXPORT void (*GC_is_valid_displacement_print_proc)(void*) = [](void* /*pointer*/) {
  fail("GC_is_valid_displacement: the pointer would not keep its object alive");
};
FORKMARK_EXPORT void (*GC_is_visible_print_proc)(void*) = [](void* /*place*/) {
  fail("GC_is_visible: the collector would not see a pointer at that address");
};
}

namespace {

// The start of the object that holds the pointer, or 0.
Address holderOf(const void* pointer) {
  return instance == nullptr ? 0 : instance->heap.baseOf(addressOf(pointer));
}

}  // namespace

FORKMARK_API void* GC_same_obj(void* one, void* other) {
  if (holderOf(one) != holderOf(other)) GC_same_obj_print_proc(one, other);
  return one;
}

FORKMARK_API void* GC_is_valid_displacement(void* pointer) {
  const Address base = holderOf(pointer);
  if (base == 0 || GC_all_interior_pointers != 0) return pointer;
  const size_t offset = addressOf(pointer) - base;
  if (offset >= kPageBytes || !instance->heap.kinds.isDisplacement[offset])
    GC_is_valid_displacement_print_proc(pointer);
  return pointer;
}

// Boehm's threaded build accepts any aligned place, even in a pointer-free object.
FORKMARK_API void* GC_is_visible(void* place) {
  if (addressOf(place) % kWordBytes != 0) GC_is_visible_print_proc(place);
  return place;
}

FORKMARK_API void* GC_pre_incr(void** pointer, ptrdiff_t bytes) {
  void* const moved = pointerTo(addressOf(*pointer) + bytes);
  *pointer = GC_is_valid_displacement(GC_same_obj(moved, *pointer));
  return moved;
}

FORKMARK_API void* GC_post_incr(void** pointer, ptrdiff_t bytes) {
  void* const before = *pointer;
  GC_pre_incr(pointer, bytes);
  return before;
}
