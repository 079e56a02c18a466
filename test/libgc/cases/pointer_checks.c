// The checks that gc.h's macros make under GC_DEBUG, and the size map.
#include "check.h"

static int complaints;

static void complain(void* pointer) { complaints++; }
static void complain_of_two(void* one, void* other) { complaints++; }

#define COMPLAINS(call) (complaints = 0, (void)(call), complaints > 0)

static void count_complaints(void) {
  GC_same_obj_print_proc = complain_of_two;
  GC_is_valid_displacement_print_proc = complain;
  GC_is_visible_print_proc = complain;
  run_cycles(2);
}

TEST(tells_whether_pointers_are_in_one_object) {
  count_complaints();
  for (size_t size = 40; size < MiB; size *= 10) {
    char *one = GC_MALLOC(size), *other = GC_MALLOC(size);
    CHECK(GC_same_obj(one + size, one) == one + size && !COMPLAINS(GC_same_obj(one, one + size)));
    CHECK(COMPLAINS(GC_same_obj(one, other)) && COMPLAINS(GC_same_obj(&size, one)));
    CHECK(!COMPLAINS(GC_same_obj(&size, &complaints)));
  }
}

TEST(moves_a_pointer_within_its_object) {
  count_complaints();
  char* object = GC_MALLOC(40);
  void* pointer = object;
  CHECK(GC_pre_incr(&pointer, 24) == object + 24 && pointer == object + 24);
  CHECK(GC_post_incr(&pointer, -8) == object + 24 && pointer == object + 16 && complaints == 0);
  CHECK(COMPLAINS(GC_pre_incr(&pointer, 100)));
}

EARLY_TEST(tells_whether_a_displacement_is_registered) {
  GC_set_all_interior_pointers(0);
  GC_INIT();
  count_complaints();
  GC_register_displacement(8);
  char* object = GC_MALLOC(64);
  CHECK(GC_is_valid_displacement(object) == object && complaints == 0);
  CHECK(!COMPLAINS(GC_is_valid_displacement(object + 8)));
  CHECK(!COMPLAINS(GC_is_valid_displacement(&object)));
  CHECK(COMPLAINS(GC_is_valid_displacement(object + 17)));
}

TEST(tells_whether_a_place_is_aligned) {
  count_complaints();
  char* object = GC_MALLOC(64);
  CHECK(GC_is_visible(object + 8) == object + 8 && complaints == 0);
  CHECK(!COMPLAINS(GC_is_visible(GC_MALLOC_ATOMIC(8))) && COMPLAINS(GC_is_visible(object + 1)));
}

TEST(maps_a_request_to_the_size_of_its_slot) {
  run_cycles(2);
  for (int bytes = 0; bytes < 300; bytes++)
    CHECK(GC_size(GC_MALLOC(bytes)) == GC_get_size_map_at(bytes));
  CHECK(GC_get_size_map_at(-1) == SIZE_MAX && GC_get_size_map_at(MiB) == SIZE_MAX);
}
