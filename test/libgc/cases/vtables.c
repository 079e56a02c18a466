// gcj objects, whose descriptor is the second word of their vtable.
#include <gc/gc_gcj.h>
#include <gc/gc_mark.h>

#include "check.h"

enum { PROCEDURE = 1, ARGUMENT = 7 };

typedef struct {
  GC_word* vtable;
  Canary* seen;
  Canary* unseen;
} Object;

static Object* objects[COUNT];

static struct GC_ms_entry* mark_seen(GC_word* words, struct GC_ms_entry* top,
                                     struct GC_ms_entry* limit, GC_word argument) {
  Object* object = (Object*)words;
  CHECK(argument == ARGUMENT);
  return GC_MARK_AND_PUSH(object->seen, top, limit, (void**)&object->seen);
}

static void check_descriptor(GC_word descriptor) {
  // The vtable lies in a pointer-free object, which a clone must then be able to read.
  static GC_word* vtable;
  GC_init_gcj_malloc(PROCEDURE, mark_seen);
  vtable = GC_MALLOC_ATOMIC(16);
  vtable[1] = descriptor;
  for (int i = 0; i < COUNT; i++) {
    Object* object = objects[i] = GC_gcj_malloc(sizeof(Object), vtable);
    CHECK(object->vtable == vtable && !object->seen && !object->unseen);
    CHECK(GC_get_kind_and_size(object, NULL) == GC_gcj_kind);
    object->seen = canary(i);
    object->unseen = mortal(i);
  }
  EVENTUALLY(deaths >= MOST);
  run_cycles(2);
  for (int i = 0; i < COUNT; i++) CHECK(intact(objects[i]->seen, i));
}

TEST(follows_a_length_in_the_vtable) { check_descriptor(16 | GC_DS_LENGTH); }

TEST(follows_a_bitmap_in_the_vtable) { check_descriptor((GC_word)1 << 62 | GC_DS_BITMAP); }

TEST(runs_a_procedure_that_the_vtable_names) {
  check_descriptor(GC_MAKE_PROC(PROCEDURE, ARGUMENT));
}
