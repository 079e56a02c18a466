// The rest of the names that Boehm's library exports. Each call ends the program, and says so.
#include "libgc/base.h"

#define FORKMARK_UNSUPPORTED(name) \
  FORKMARK_API void GC_##name() { forkmark::libgc::fail("GC_" #name " is not supported"); }

FORKMARK_UNSUPPORTED(clear_mark_bit)
FORKMARK_UNSUPPORTED(deinit)
FORKMARK_UNSUPPORTED(dump_finalization)
FORKMARK_UNSUPPORTED(dump_regions)
FORKMARK_UNSUPPORTED(is_tmp_root)
FORKMARK_UNSUPPORTED(print_free_list)
FORKMARK_UNSUPPORTED(push_finalizer_structures)
FORKMARK_UNSUPPORTED(start_world_external)
FORKMARK_UNSUPPORTED(stop_world_external)
FORKMARK_UNSUPPORTED(toggleref_add)

// The callback is kept and never called, since no toggle ref can be added.
namespace {
constinit void* toggleRefCallback = nullptr;
}  // namespace
FORKMARK_API void GC_set_toggleref_func(void* callback) { toggleRefCallback = callback; }
FORKMARK_API void* GC_get_toggleref_func() { return toggleRefCallback; }

// Boehm's own tables, which no public header declares.
extern "C" {
FORKMARK_EXPORT void* GC_arrays = nullptr;
FORKMARK_EXPORT void* GC_objfreelist_ptr = nullptr;
FORKMARK_EXPORT void* GC_aobjfreelist_ptr = nullptr;
FORKMARK_EXPORT void* GC_uobjfreelist_ptr = nullptr;
FORKMARK_EXPORT void* GC_auobjfreelist_ptr = nullptr;
}
