#include "check.h"

TEST(uses_freed_memory_again_without_a_cycle) {
  run_cycles(2);
  GC_disable();
  GC_FREE(NULL);
  size_t before = GC_get_heap_size();
  for (int i = 0; i < 300000; i++) {
    size_t size = i % 1000 ? 500 : MiB;
    char* object = GC_MALLOC(size);
    CHECK(object[0] == 0 && object[size - 1] == 0);
    object[0] = object[size - 1] = 1;
    GC_FREE(object);
  }
  CHECK(GC_get_heap_size() < before + 32 * MiB);
}

static size_t size_of(int index) { return index % 20 ? 24 + index % 7 * 40 : 20000 + index * 50; }

// The mark has seen the old objects, and must not apply what it saw to their successors.
static void check_successors(void* (*allocate)(size_t)) {
  static void* old[COUNT];
  static Canary** successors[COUNT];
  for (int i = 0; i < COUNT; i++) old[i] = allocate(size_of(i));
  enter_mark();
  for (int i = 0; i < COUNT; i++) {
    GC_FREE(old[i]);
    old[i] = NULL;
    // Every third is left for the sweep to find, which must not hand it out a second time.
    if (i % 3 == 0) continue;
    successors[i] = GC_MALLOC(size_of(i));
    CHECK(filled_with(successors[i], 0, size_of(i)));
    successors[i][2] = canary(i);
  }
  run_cycles(2);
  for (int i = 0; i < COUNT; i += 3) (successors[i] = GC_MALLOC(size_of(i)))[2] = canary(i);
  run_cycles(2);
  for (int i = 0; i < COUNT; i++) CHECK(intact(successors[i][2], i));
}

MID_MARK_TEST(frees_during_a_mark) { check_successors(GC_malloc); }

MID_MARK_TEST(frees_pointer_free_objects_during_a_mark) { check_successors(GC_malloc_atomic); }

MID_MARK_TEST(frees_uncollectable_objects_during_a_mark) {
  check_successors(GC_malloc_uncollectable);
}

MID_MARK_TEST(grows_and_shrinks_objects_during_a_mark) {
  static Canary** arrays[COUNT];
  static const int lengths[] = {1, 3, 40, 1500, 1600, 20, 2};
  for (int step = 0, length = 0; step < 7; length = lengths[step++]) {
    enter_mark();
    for (int i = 0; i < COUNT; i++) {
      arrays[i] = GC_REALLOC(arrays[i], lengths[step] * sizeof(void*));
      for (int added = length; added < lengths[step]; added++) CHECK(!arrays[i][added]);
      if (step == 0) arrays[i][0] = mortal(i);
    }
  }
  run_cycles(3);
  CHECK(deaths == 0);
  for (int i = 0; i < COUNT; i++) CHECK(intact(arrays[i][0], i));
  CHECK(!GC_REALLOC(arrays[0], 0));
}

TEST(keeps_a_reallocated_object_pointer_free) {
  check_not_scanned(GC_REALLOC(GC_MALLOC_ATOMIC(8), COUNT * sizeof(void*)));
}

static GC_hidden_pointer grow_uncollectable(void) {
  Canary** slots = GC_REALLOC(GC_MALLOC_UNCOLLECTABLE(8), COUNT * sizeof(void*));
  fill_with_mortals(slots);
  return GC_HIDE_POINTER(slots);
}

TEST(keeps_a_reallocated_object_uncollectable) {
  volatile GC_hidden_pointer hidden = grow_uncollectable();
  run_cycles(3);
  CHECK(deaths == 0 && all_intact(GC_REVEAL_POINTER(hidden)));
}

MID_MARK_TEST(counts_every_free_during_a_mark) {
  static void* old[COUNT];
  for (int i = 0; i < COUNT; i++) old[i] = GC_MALLOC(40);
  enter_mark();
  for (int i = 0; i < COUNT; i++) {
    size_t before = GC_get_expl_freed_bytes_since_gc();
    GC_FREE(old[i]);
    CHECK(GC_get_expl_freed_bytes_since_gc() == before + 48);
  }
  run_cycles(2);
}

MID_MARK_TEST(uses_freed_memory_again_when_disabled_in_the_middle_of_a_cycle) {
  void** links = calloc(COUNT, sizeof *links);
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < COUNT; i++)
      GC_general_register_disappearing_link(&links[i], links[i] = canary(i));
    enter_mark();
    GC_disable();
    GC_word number = GC_get_gc_no();
    for (int i = 0; i < 4000; i++) GC_FREE(GC_MALLOC_ATOMIC(100000));
    CHECK(GC_get_gc_no() == number && GC_get_heap_size() < 100 * MiB);
    GC_enable();
  }
  run_cycles(2);
}

MID_MARK_TEST(keeps_a_link_in_a_slot_that_was_freed_and_used_again) {
  static Canary **boxes[2 * COUNT], *targets[COUNT];
  for (int i = 0; i < 2 * COUNT; i++) boxes[i] = GC_MALLOC_ATOMIC(8);
  for (int i = 0; i < COUNT; i++) {
    GC_general_register_disappearing_link((void**)boxes[2 * i], targets[i] = canary(i));
  }
  GC_disable();
  for (int i = 0; i < COUNT; i++) GC_FREE(boxes[2 * i]);
  GC_enable();
  enter_mark();
  for (int i = 0; i < COUNT; i++) {
    boxes[i] = GC_MALLOC_ATOMIC(8);
    GC_general_register_disappearing_link((void**)boxes[i], *boxes[i] = canary(i));
  }
  run_cycles(6);
  for (int i = 0; i < COUNT; i++) CHECK(!*boxes[i] || intact(*boxes[i], i));
}
