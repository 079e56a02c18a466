// Objects whose first word points to a vtable, and the vtable's second word is their descriptor.
#include "libgc/collector.h"

using namespace forkmark::libgc;

extern "C" {
// Both are 0 until GC_init_gcj_malloc.
FORKMARK_EXPORT int GC_gcj_kind = 0;
FORKMARK_EXPORT int GC_gcj_debug_kind = 0;
}

// Only the first call counts, as in Boehm.
FORKMARK_API void GC_init_gcj_malloc(int index, MarkProcedure procedure) {
  constexpr Descriptor kInVtable = kPerObject - kIndirectBias - kWordBytes;
  const Locked gc;
  if (GC_gcj_kind != 0) return;
  gc->heap.kinds.setProcedure(index, procedure);
  GC_gcj_kind = static_cast<int>(gc->heap.kinds.add({kInVtable, false, true, false}));
  GC_gcj_debug_kind = GC_gcj_kind;
}

// A mark that comes before the vtable is stored finds a null one, and scans nothing.
FORKMARK_API void* GC_gcj_malloc(size_t bytes, void* vtable) {
  if (GC_gcj_kind == 0) fail("GC_gcj_malloc was called before GC_init_gcj_malloc");
  void* const object = allocate(bytes, GC_gcj_kind);
  if (object != nullptr) *static_cast<void**>(object) = vtable;
  return object;
}

FORKMARK_ALIAS(GC_gcj_malloc_ignore_off_page, GC_gcj_malloc);
FORKMARK_ALIAS(GC_debug_gcj_malloc, GC_gcj_malloc);
