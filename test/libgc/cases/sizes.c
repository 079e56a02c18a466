// Scenes for sizes.test.mjs, which sets Boehm's variables.
#include "check.h"

SCENE(start_with_256_mib) {
  CHECK(GC_get_heap_size() >= 256UL * MiB);
  GC_word before = GC_get_gc_no();
  churn(64 * MiB);
  CHECK(GC_get_gc_no() == before);
}

SCENE(never_collect) {
  GC_word before = GC_get_gc_no();
  for (int i = 0; i < COUNT; i++) mortal(i);
  churn(100 * MiB);
  GC_gcollect();
  CHECK(GC_is_disabled() && GC_get_gc_no() == before && deaths == 0);
  GC_enable();
  EVENTUALLY(deaths >= MOST);
}

SCENE(count_cycles) {
  static void* live[48 * 1024];
  for (int i = 0; i < 48 * 1024; i++) live[i] = GC_MALLOC(1000);
  GC_word before = GC_get_gc_no();
  churn(250 * MiB);
  printf("%lu\n", (unsigned long)(GC_get_gc_no() - before));
  CHECK(live[0]);
}

static size_t refused_bytes;

static void* refuse(size_t bytes) {
  refused_bytes = bytes;
  return NULL;
}

SCENE(fill_32_mib) {
  enum { SLOTS = 64 * 1024 };
  static void* live[SLOTS];
  GC_set_warn_proc(GC_ignore_warn_proc);
  GC_set_oom_fn(refuse);
  GC_set_max_retries(2);
  churn(200 * MiB);
  int count = 0;
  while ((live[count] = GC_MALLOC(1000))) CHECK(++count < SLOTS);
  CHECK(refused_bytes >= 1000);
  CHECK(count > 20 * 1024);
  CHECK(GC_get_heap_size() <= 32 * MiB);
  while (count > 0) live[--count] = NULL;
  GC_gcollect();
  churn(100 * MiB);
}

SCENE(ask_for_too_much) {
  GC_set_warn_proc(GC_ignore_warn_proc);
  volatile size_t sizes[] = {SIZE_MAX, SIZE_MAX - 15, SIZE_MAX / 2, (size_t)1 << 50};
  Canary* kept = canary(1);
  for (int i = 0; i < 4; i++) {
    CHECK(!GC_MALLOC(sizes[i]) && !GC_MALLOC_ATOMIC(sizes[i]) && !GC_REALLOC(kept, sizes[i]));
  }
  GC_set_oom_fn(refuse);
  CHECK(!GC_MALLOC(sizes[3]) && refused_bytes >= sizes[3]);
  run_cycles(2);
  CHECK(intact(kept, 1));
}

SCENE(grow_past_4_gib) {
  enum { PIECES = 20, PIECE_BYTES = 256 * MiB };
  static char* pieces[PIECES];
  static Canary** holders[PIECES];
  GC_set_warn_proc(GC_ignore_warn_proc);
  for (int i = 0; i < PIECES; i++) {
    CHECK((pieces[i] = GC_MALLOC_ATOMIC(PIECE_BYTES)));
    pieces[i][PIECE_BYTES - 1] = (char)i;
    CHECK((holders[i] = GC_MALLOC(4 * MiB)));
    for (int j = 0; j < COUNT; j++) holders[i][j] = mortal(j);
  }
  CHECK(GC_get_heap_size() > (size_t)PIECES * PIECE_BYTES);
  for (GC_word end = GC_get_gc_no() + 2; GC_get_gc_no() < end;) CHECK(GC_MALLOC_ATOMIC(64 * MiB));
  churn(8 * MiB);
  CHECK(deaths == 0);
  for (int i = 0; i < PIECES; i++) {
    char* last = &pieces[i][PIECE_BYTES - 1];
    CHECK(*last == i && GC_base(last) == pieces[i] && all_intact(holders[i]));
  }
}

static void check_bounded_under_large_objects(void) {
  for (int i = 0; i < 200; i++) {
    CHECK(GC_MALLOC_ATOMIC(16 * MiB));
    CHECK(GC_get_heap_size() < 900UL * MiB);
  }
}

SCENE(follow_a_drop_with_large_objects) {
  static void* live[32 * 1024];
  for (int i = 0; i < 32 * 1024; i++) live[i] = GC_MALLOC(4000);
  memset(live, 0, sizeof live);
  check_bounded_under_large_objects();
}
