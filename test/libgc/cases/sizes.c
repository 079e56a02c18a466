// Scenes for sizes.test.mjs, which sets Boehm's variables.
#include "check.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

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

static size_t resident_bytes(void) {
  size_t pages = 0;
  FILE* file = fopen("/proc/self/statm", "r");
  CHECK(fscanf(file, "%*u %zu", &pages) == 1 && fclose(file) == 0);
  return pages * 4096;
}

// Allocates until the limit is reached, and returns how many MiB that was.
static int fill_and_drop(void* (*allocate)(size_t)) {
  static void* live[8192];
  int count = 0;
  while ((live[count] = allocate(65000))) CHECK(++count < 8192);
  memset(live, 0, sizeof live);
  return count / 16;
}

SCENE(fill_an_address_limit_in_each_space) {
  struct rlimit limit = {256 * MiB, 256 * MiB};
  GC_set_warn_proc(GC_ignore_warn_proc);
  CHECK(setrlimit(RLIMIT_AS, &limit) == 0 && malloc(MiB));
  CHECK(fill_and_drop(GC_malloc) > 200);
  GC_gcollect();
  CHECK(fill_and_drop(GC_malloc_atomic) > 200);
  GC_gcollect();
  static Canary* kept[COUNT];
  check_strong(kept);
}

SCENE(lock_all_memory) {
  struct rlimit limit = {1024UL * MiB, 1024UL * MiB};
  CHECK(setrlimit(RLIMIT_AS, &limit) == 0 && mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
  run_cycles(3);
  CHECK(resident_bytes() < 100 * MiB);
}

SCENE(ask_for_twice_the_machine) {
  struct sysinfo machine;
  GC_set_warn_proc(GC_ignore_warn_proc);
  CHECK(sysinfo(&machine) == 0);
  CHECK(!GC_MALLOC_ATOMIC(2 * (machine.totalram + machine.totalswap) * machine.mem_unit));
}

// A survivor stays in every chunk, so whole chunks alone would give nothing back.
SCENE(drop_most_of_a_burst) {
  static void* live[1600];
  for (int i = 0; i < 1600; i++) live[i] = memset(GC_MALLOC_ATOMIC(100000), 1, 100000);
  for (int i = 0; i < 1600; i++) live[i] = i % 16 ? NULL : live[i];
  run_cycles(4);
  CHECK(resident_bytes() < 80 * MiB && filled_with(live[16], 1, 100000));
}

static void allocate_small_objects(int mebibytes) {
  for (int i = 0; i < mebibytes * 1024; i++) CHECK(GC_MALLOC(1000));
}

// A large heap keeps a reserve of touched pages, which must not grow while freed pages lie unused.
SCENE(fill_a_hole_before_growing) {
  GC_set_warn_proc(GC_ignore_warn_proc);
  GC_disable();
  void* hole = memset(GC_MALLOC(100 * MiB), 1, 100 * MiB);
  allocate_small_objects(200);
  const size_t grown = GC_get_heap_size();
  CHECK(grown < 320UL * MiB);
  GC_FREE(hole);
  allocate_small_objects(90);
  CHECK(GC_get_heap_size() <= grown + 10 * MiB);
}

enum { CROWD = 100 };
static pthread_barrier_t barrier;

static void* allocate_every_size(void* unused) {
  for (int size = 16; size < 2000; size += 48) CHECK(GC_MALLOC(size) && GC_MALLOC_ATOMIC(size));
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  return NULL;
}

// It prints the heap's size while every thread holds its free lists.
SCENE(start_a_crowd_of_threads) {
  pthread_t threads[CROWD];
  pthread_barrier_init(&barrier, NULL, CROWD + 1);
  GC_disable();
  for (int i = 0; i < CROWD; i++)
    CHECK(GC_pthread_create(&threads[i], NULL, allocate_every_size, NULL) == 0);
  pthread_barrier_wait(&barrier);
  printf("%zu\n", GC_get_heap_size());
  pthread_barrier_wait(&barrier);
  for (int i = 0; i < CROWD; i++) GC_pthread_join(threads[i], NULL);
}

SCENE(make_eight_tiny_objects) {
  GC_word before = GC_get_gc_no();
  for (int i = 0; i < 8; i++) GC_MALLOC(8 + 16 * i);
  CHECK(GC_get_gc_no() == before);
}

MID_MARK_TEST(makes_room_under_a_limit_by_finalizing) {
  static void* live[32];
  GC_set_max_heap_size(64 * MiB);
  for (int i = 0; i < 32; i++) live[i] = GC_MALLOC(MiB);
  for (int i = 0; i < 600; i++) {
    void* garbage = GC_MALLOC_ATOMIC(MiB / 2);
    CHECK(garbage && live[0]);
    GC_REGISTER_FINALIZER(garbage, count_death, &deaths, NULL, NULL);
  }
}

TEST(tells_the_size_of_an_uncollectable_object_that_it_refuses) {
  run_cycles(2);
  GC_set_max_heap_size(64 * MiB);
  GC_set_oom_fn(refuse);
  CHECK(!GC_MALLOC_UNCOLLECTABLE(128 * MiB) && refused_bytes == 128 * MiB);
}
