#include <dlfcn.h>
#include <sys/mman.h>

#include "check.h"

static Canary* zeroed[COUNT];
static Canary* initialized[COUNT] = {(Canary*)1};

static Canary** mapped_root(int sharing) {
  Canary** slots =
      mmap(NULL, sizeof zeroed, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  CHECK(slots != MAP_FAILED);
  GC_add_roots(slots, slots + COUNT);
  return slots;
}

static Canary** plugin_data(const char* name) {
  run_cycles(2);
  void* plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
  CHECK(plugin);
  return dlsym(plugin, name);
}

TEST(scans_zeroed_data) { check_strong(zeroed); }

TEST(scans_initialized_data) { check_strong(initialized); }

TEST(scans_the_stack) {
  Canary* slots[COUNT] = {0};
  check_strong(slots);
}

TEST(scans_the_zeroed_data_of_a_library_opened_later) { check_strong(plugin_data("zeroed_slots")); }

TEST(scans_the_initialized_data_of_a_library_opened_later) {
  check_strong(plugin_data("initialized_slots"));
}

MID_MARK_TEST(forgets_the_data_of_a_closed_library) {
  void* plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
  CHECK(plugin);
  fill_with_mortals(dlsym(plugin, "zeroed_slots"));
  enter_mark();
  CHECK(dlclose(plugin) == 0);
  EVENTUALLY(deaths >= MOST);
}

TEST(does_not_scan_memory_from_malloc) { check_not_scanned(malloc(sizeof zeroed)); }

TEST(scans_a_registered_root) { check_strong(mapped_root(MAP_PRIVATE)); }

MID_MARK_TEST(forgets_a_removed_root) {
  Canary** slots = mapped_root(MAP_PRIVATE);
  fill_with_mortals(slots);
  enter_mark();
  GC_remove_roots(slots, slots + COUNT);
  CHECK(munmap(slots, sizeof zeroed) == 0);
  EVENTUALLY(deaths >= MOST);
}

TEST(skips_an_excluded_range_and_nothing_around_it) {
  static Canary* thirds[3][COUNT];
  GC_exclude_static_roots(thirds[1], thirds[2]);
  for (int i = 0; i < COUNT; i++) {
    thirds[0][i] = canary(i);
    thirds[2][i] = canary(i);
  }
  check_not_scanned(thirds[1]);
  run_cycles(2);
  CHECK(all_intact(thirds[0]) && all_intact(thirds[2]));
}

// Takes the only pointers out of the slots while the marker has yet to read them.
static void check_frozen(Canary** slots) {
  fill_with_mortals(slots);
  run_cycles(2);
  enter_mark();
  memcpy(zeroed, slots, sizeof zeroed);
  memset(slots, 0, sizeof zeroed);
  run_cycles(3);
  CHECK(deaths == 0 && all_intact(zeroed));
}

MID_MARK_TEST(marks_a_shared_mapping_as_it_was_at_the_capture) {
  check_frozen(mapped_root(MAP_SHARED));
}

MID_MARK_TEST(marks_the_heap_as_it_was_at_the_capture) { check_frozen(GC_MALLOC(sizeof zeroed)); }

MID_MARK_TEST(keeps_what_is_allocated_during_a_mark) {
  enter_mark();
  check_strong(zeroed);
}

// It is too large to be copied on the off chance, so the clone has to find out what it is.
static void check_large_root(int sharing, int advice) {
  char* start = mmap(NULL, 2 * MiB, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  CHECK(start != MAP_FAILED && madvise(start + MiB, MiB, advice) == 0);
  GC_add_roots(start, start + 2 * MiB);
  check_frozen((Canary**)(start + MiB));
}

MID_MARK_TEST(scans_a_large_private_root) { check_large_root(MAP_PRIVATE, MADV_NORMAL); }

MID_MARK_TEST(scans_a_large_root_that_is_shared) { check_large_root(MAP_SHARED, MADV_NORMAL); }

MID_MARK_TEST(scans_a_large_root_that_a_fork_wipes) {
  check_large_root(MAP_PRIVATE, MADV_WIPEONFORK);
}

MID_MARK_TEST(scans_a_large_root_that_a_fork_leaves_out) {
  check_large_root(MAP_PRIVATE, MADV_DONTFORK);
}
