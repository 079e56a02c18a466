#include <errno.h>

#include "check.h"

static size_t next_size(size_t size) { return size + 1 + (size > 600 ? size / 9 : 0); }

TEST(gives_every_size_its_own_aligned_bytes) {
  static char* kept[2][COUNT];
  for (size_t size = 0, i = 0; size < MiB; size = next_size(size), i++) {
    for (int atomic = 0; atomic < 2; atomic++) {
      char* object = kept[atomic][i] = atomic ? GC_MALLOC_ATOMIC(size) : GC_MALLOC(size);
      CHECK(object && (uintptr_t)object % 16 == 0 && GC_size(object) >= size);
      memset(object, (int)i + atomic, size);
    }
  }
  run_cycles(3);
  for (size_t size = 0, i = 0; size < MiB; size = next_size(size), i++) {
    CHECK(filled_with(kept[0][i], (int)i, size) && filled_with(kept[1][i], (int)i + 1, size));
  }
}

TEST(zeroes_memory_that_it_uses_again) {
  for (GC_word end = GC_get_gc_no() + 6; GC_get_gc_no() < end;) {
    for (size_t size = 1; size < MiB; size += 1 + size / 2) {
      memset(GC_MALLOC_ATOMIC(size), 0xff, size);
      char* object = GC_MALLOC(size);
      CHECK(filled_with(object, 0, size));
      memset(object, 0xff, size);
    }
  }
}

TEST(scans_a_large_object_to_its_end) {
  Canary** large = GC_MALLOC(3 * MiB + 8);
  check_strong(large + (3 * MiB + 8) / sizeof *large - COUNT);
  GC_reachable_here(large);
}

TEST(uses_the_room_of_dead_large_objects_again) {
  for (int i = 0; i < 400; i++) {
    size_t size = (size_t)(1 + i % 5) * MiB + i;
    char* large = GC_MALLOC_ATOMIC(size);
    large[0] = large[size - 1] = 1;
  }
  CHECK(GC_get_total_bytes() > 1000UL * MiB && GC_get_heap_size() < 400UL * MiB);
}

TEST(marks_a_long_list_and_a_wide_array) {
  enum { LENGTH = 100000 };
  void** list = NULL;
  Canary** wide = GC_MALLOC(LENGTH * sizeof *wide);
  for (int i = 0; i < LENGTH; i++) {
    void** link = GC_MALLOC(2 * sizeof *link);
    link[0] = list;
    link[1] = canary(i);
    list = link;
    wide[i] = canary(i);
  }
  run_cycles(2);
  for (int i = LENGTH; i-- > 0; list = list[0]) CHECK(intact(list[1], i) && intact(wide[i], i));
}

TEST(aligns_on_request) {
  static Canary** kept[COUNT];
  for (int i = 0; i < COUNT; i++) {
    size_t alignment = (size_t)8 << i % 10, size = 8 + i * 7;
    if (i % 3) {
      kept[i] = GC_memalign(alignment, size);
    } else {
      CHECK(GC_posix_memalign((void**)&kept[i], alignment, size) == 0);
    }
    CHECK(kept[i] && (uintptr_t)kept[i] % alignment == 0 && filled_with(kept[i], 0, size));
    kept[i][size / 8 - 1] = canary(i);
  }
  run_cycles(3);
  for (int i = 0; i < COUNT; i++) CHECK(intact(kept[i][(8 + i * 7) / 8 - 1], i));
  void* unused;
  CHECK(GC_posix_memalign(&unused, 24, 8) == EINVAL);
}

TEST(finds_the_base_of_an_object) {
  for (size_t size = 1; size < 4 * MiB; size += 1 + size / 2) {
    char* object = size % 2 ? GC_MALLOC(size) : GC_MALLOC_ATOMIC(size);
    CHECK(GC_base(object) == object && GC_base(object + size / 2) == object);
    CHECK(GC_base(object + size) == object && GC_is_heap_ptr(object));
  }
  run_cycles(2);
  void* foreign = malloc(8);
  CHECK(!GC_base(NULL) && !GC_base(&foreign) && !GC_base(foreign) && !GC_base((void*)&deaths));
  CHECK(!GC_base((void*)-1) && !GC_is_heap_ptr(&foreign));
  free(foreign);
}

static void check_held_at(size_t (*offset_in)(size_t size)) {
  static const size_t sizes[] = {16, 32, 48, 256, 2048, 4096, 8192, 65536};
  char** inside = GC_MALLOC(COUNT * sizeof *inside);
  for (int i = 0; i < COUNT; i++) {
    size_t size = sizes[i % 8];
    Canary** object = GC_MALLOC(size);
    *object = mortal(i);
    inside[i] = (char*)object + offset_in(size);
  }
  run_cycles(3);
  CHECK(deaths == 0);
  for (int i = 0; i < COUNT; i++) {
    CHECK(intact(*(Canary**)(inside[i] - offset_in(sizes[i % 8])), i));
  }
}

static size_t near_the_end(size_t size) { return size - 3; }
static size_t the_end(size_t size) { return size; }

TEST(follows_interior_pointers) { check_held_at(near_the_end); }

TEST(follows_pointers_just_past_the_end) { check_held_at(the_end); }

EARLY_TEST(follows_only_registered_displacements_when_told_to) {
  GC_set_all_interior_pointers(0);
  GC_INIT();
  GC_REGISTER_DISPLACEMENT(3);
  CHECK(!GC_get_all_interior_pointers() && GC_size(GC_MALLOC(16)) == 16);
  char** tagged = GC_MALLOC(COUNT * sizeof *tagged);
  // The stack may point anywhere into an object all the same.
  char* volatile on_stack[COUNT];
  for (int i = 0; i < COUNT; i++) {
    tagged[i] = (char*)mortal(i) + 3;
    on_stack[i] = (char*)mortal(i) + 13;
  }
  run_cycles(3);
  CHECK(deaths == 0);
  for (int i = 0; i < COUNT; i++) {
    CHECK(intact((Canary*)(tagged[i] - 3), i));
    tagged[i] += 5;
  }
  EVENTUALLY(deaths >= MOST);
  for (int i = 0; i < COUNT; i++) CHECK(intact((Canary*)(on_stack[i] - 13), i));
  GC_reachable_here(tagged);
}

EARLY_TEST(scans_the_last_word_when_objects_are_not_padded) {
  GC_set_all_interior_pointers(0);
  GC_INIT();
  static Canary** kept[COUNT];
  for (int i = 0; i < COUNT; i++) {
    kept[i] = GC_MALLOC(16 * (i + 1));
    kept[i][2 * i + 1] = canary(i);
  }
  run_cycles(3);
  for (int i = 0; i < COUNT; i++) CHECK(intact(kept[i][2 * i + 1], i));
}

TEST(hands_out_many_objects_at_once) {
  static Canary** kept[COUNT];
  void* batch = NULL;
  for (int i = 0; i < COUNT; i++) {
    if (!batch) batch = GC_malloc_many(40);
    // The rest of a batch lives through its links.
    if (i % 400 == 1) run_cycles(2);
    kept[i] = batch;
    batch = GC_NEXT(batch);
    CHECK(GC_size(kept[i]) >= 40 && filled_with(kept[i] + 1, 0, 32));
    kept[i][0] = NULL;
    kept[i][3] = canary(i);
  }
  run_cycles(2);
  for (int i = 0; i < COUNT; i++) CHECK(intact(kept[i][3], i));
}

TEST(copies_strings) {
  char* whole = GC_STRDUP("snapshot");
  char* part = GC_STRNDUP("snapshot", 4);
  run_cycles(3);
  CHECK(!strcmp(whole, "snapshot") && !strcmp(part, "snap") && !GC_strdup(NULL));
}

// Each node's teeth stay on the marker's stack while it follows the spine.
SCENE(grow_a_comb) {
  enum { NODES = 400, TEETH = 100 };
  static void** spine;
  for (int i = 0; i < NODES; i++) {
    void** node = GC_MALLOC((TEETH + 1) * sizeof *node);
    node[0] = spine;
    for (int tooth = 1; tooth <= TEETH; tooth++) node[tooth] = canary(tooth);
    spine = node;
  }
  GC_gcollect();
}

SCENE(print_markers) {
  GC_start_mark_threads();
  printf("%d\n", GC_get_parallel() + 1);
}
