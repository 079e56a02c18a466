// The rest of the names that Boehm's library exports. Each call ends the program, and says so.
#include "libgc/base.h"

#define FORKMARK_UNSUPPORTED(name) \
  FORKMARK_API void GC_##name() { forkmark::libgc::fail("GC_" #name " is not supported"); }

FORKMARK_UNSUPPORTED(clear_mark_bit)
FORKMARK_UNSUPPORTED(debug_gcj_malloc)
FORKMARK_UNSUPPORTED(deinit)
FORKMARK_UNSUPPORTED(dump_finalization)
FORKMARK_UNSUPPORTED(dump_regions)
FORKMARK_UNSUPPORTED(enumerate_reachable_objects_inner)
FORKMARK_UNSUPPORTED(finalized_malloc)
FORKMARK_UNSUPPORTED(gcj_malloc)
FORKMARK_UNSUPPORTED(gcj_malloc_ignore_off_page)
FORKMARK_UNSUPPORTED(get_await_finalize_proc)
FORKMARK_UNSUPPORTED(get_on_thread_event)
FORKMARK_UNSUPPORTED(get_size_map_at)
FORKMARK_UNSUPPORTED(get_toggleref_func)
FORKMARK_UNSUPPORTED(init_finalized_malloc)
FORKMARK_UNSUPPORTED(init_gcj_malloc)
FORKMARK_UNSUPPORTED(is_marked)
FORKMARK_UNSUPPORTED(is_thread_suspended)
FORKMARK_UNSUPPORTED(is_tmp_root)
FORKMARK_UNSUPPORTED(is_valid_displacement)
FORKMARK_UNSUPPORTED(post_incr)
FORKMARK_UNSUPPORTED(pre_incr)
FORKMARK_UNSUPPORTED(print_free_list)
FORKMARK_UNSUPPORTED(push_finalizer_structures)
FORKMARK_UNSUPPORTED(register_disclaim_proc)
FORKMARK_UNSUPPORTED(resume_thread)
FORKMARK_UNSUPPORTED(same_obj)
FORKMARK_UNSUPPORTED(set_await_finalize_proc)
FORKMARK_UNSUPPORTED(set_on_thread_event)
FORKMARK_UNSUPPORTED(set_toggleref_func)
FORKMARK_UNSUPPORTED(start_world_external)
FORKMARK_UNSUPPORTED(stop_world_external)
FORKMARK_UNSUPPORTED(suspend_thread)
FORKMARK_UNSUPPORTED(toggleref_add)

// Boehm's own tables, which no public header declares, and variables that serve only those calls.
extern "C" {
FORKMARK_EXPORT void* GC_arrays = nullptr;
FORKMARK_EXPORT void* GC_objfreelist_ptr = nullptr;
FORKMARK_EXPORT void* GC_aobjfreelist_ptr = nullptr;
FORKMARK_EXPORT void* GC_uobjfreelist_ptr = nullptr;
FORKMARK_EXPORT void* GC_auobjfreelist_ptr = nullptr;
FORKMARK_EXPORT int GC_gcj_kind = 0;
FORKMARK_EXPORT int GC_gcj_debug_kind = 0;
FORKMARK_EXPORT void* GC_is_valid_displacement_print_proc = nullptr;
FORKMARK_EXPORT void* GC_is_visible_print_proc = nullptr;
FORKMARK_EXPORT void* GC_same_obj_print_proc = nullptr;
}
