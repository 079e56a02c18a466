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

// Not every cycle has a remark, so the rounds differ in length.
enum { ROUNDS = 6 };
static GC_word hidden_objects[ROUNDS * COUNT], hidden_children[ROUNDS * COUNT];

static void look_at_child(void* pointer, void* unused) {
  Object* object = pointer;
  CHECK(!object->child || (hidden_children[object->id] && intact(object->child, object->id)));
}

static void hide_behind_link(GC_word* link, void* target) {
  *link = GC_HIDE_POINTER(target);
  GC_general_register_disappearing_link((void**)link, GC_base(target));
}

MID_MARK_TEST(keeps_a_child_that_a_dead_object_was_given_through_links) {
  static struct GC_finalizer_closure closure = {look_at_child, NULL};
  GC_init_finalized_malloc();
  for (int first = 0; first < ROUNDS * COUNT; first += COUNT) {
    for (int i = first; i < first + COUNT; i++) {
      Object* object = GC_finalized_malloc(i % 10 ? sizeof(Object) : 9000, &closure);
      object->id = i;
      hide_behind_link(&hidden_objects[i], object);
      hide_behind_link(&hidden_children[i], canary(i));
    }
    enter_mark();
    for (int i = first; i < first + COUNT; i++) {
      if (hidden_objects[i] && hidden_children[i])
        ((Object*)GC_REVEAL_POINTER(hidden_objects[i]))->child =
            GC_REVEAL_POINTER(hidden_children[i]);
    }
    run_cycles(first / COUNT % 3);
  }
}
