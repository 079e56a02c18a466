// GC_finalized_malloc, whose finalizers run as their objects are freed.
#include <gc/gc_disclaim.h>

#include "check.h"

typedef struct {
  Canary* child;
  uintptr_t id;
} Object;

static Object* objects[COUNT];
static bool has_run[COUNT];

// The object, its closure and all that it points to are still intact.
static void finalize(void* pointer, void* id) {
  Object* object = pointer;
  CHECK(object->id == (uintptr_t)id && intact(object->child, object->id) && !has_run[object->id]);
  has_run[object->id] = true;
  deaths++;
}

static void check_finalized(size_t size) {
  GC_init_finalized_malloc();
  for (uintptr_t id = 0; id < COUNT; id++) {
    struct GC_finalizer_closure* closure = GC_NEW_ATOMIC(struct GC_finalizer_closure);
    *closure = (struct GC_finalizer_closure){finalize, (void*)id};
    Canary* child = canary(id);
    objects[id] = GC_finalized_malloc(size, closure);
    CHECK(filled_with(objects[id], 0, size));
    *objects[id] = (Object){child, id};
  }
  run_cycles(3);
  CHECK(deaths == 0);
  memset(objects, 0, sizeof objects);
  EVENTUALLY(deaths >= MOST);
  run_cycles(2);
}

TEST(finalizes_each_small_object_once) { check_finalized(sizeof(Object)); }

TEST(finalizes_each_large_object_once) { check_finalized(9000); }

EARLY_TEST(finalizes_with_interior_pointers_off) {
  GC_set_all_interior_pointers(0);
  GC_INIT();
  check_finalized(sizeof(Object));
}
