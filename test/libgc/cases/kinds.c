#include "check.h"

#include <gc/gc_disclaim.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>
#include <pthread.h>
#include <semaphore.h>

TEST(does_not_scan_pointer_free_objects) {
  check_not_scanned(GC_MALLOC_ATOMIC(COUNT * sizeof(void*)));
}

TEST(keeps_and_scans_uncollectable_objects_until_they_are_freed) {
  static GC_hidden_pointer hidden[COUNT];
  for (int i = 0; i < COUNT; i++) {
    Canary** holder = GC_MALLOC_UNCOLLECTABLE(i % 50 ? 24 : 20000);
    CHECK(filled_with(holder, 0, 24));
    holder[2] = mortal(i);
    hidden[i] = GC_HIDE_POINTER(holder);
  }
  run_cycles(3);
  CHECK(deaths == 0);
  for (int i = 0; i < COUNT; i++) {
    Canary** holder = GC_REVEAL_POINTER(hidden[i]);
    CHECK(intact(holder[2], i));
    GC_FREE(holder);
  }
  EVENTUALLY(deaths >= MOST);
}

TEST(keeps_but_does_not_scan_pointer_free_uncollectable_objects) {
  static GC_hidden_pointer hidden[COUNT];
  for (int i = 0; i < COUNT; i++) {
    uintptr_t* holder = GC_malloc_atomic_uncollectable(24);
    holder[0] = i;
    holder[1] = (uintptr_t)mortal(i);
    hidden[i] = GC_HIDE_POINTER(holder);
  }
  EVENTUALLY(deaths >= MOST);
  run_cycles(2);
  for (uintptr_t i = 0; i < COUNT; i++) CHECK(*(uintptr_t*)GC_REVEAL_POINTER(hidden[i]) == i);
}

// Checks that each of COUNT objects holds on to its word `strong`, and not to its word `weak`.
static void check_layout(Canary** (*make)(int index), int strong, int weak) {
  static Canary** objects[COUNT];
  for (int i = 0; i < COUNT; i++) {
    objects[i] = make(i);
    CHECK(!objects[i][strong] && !objects[i][weak]);
    objects[i][strong] = canary(i);
    objects[i][weak] = mortal(i);
  }
  EVENTUALLY(deaths >= MOST);
  run_cycles(2);
  for (int i = 0; i < COUNT; i++) CHECK(intact(objects[i][strong], i));
}

static GC_descr descriptor;
static size_t words;

static void describe(size_t length, size_t pointer) {
  GC_word bitmap[4] = {0};
  GC_set_bit(bitmap, pointer);
  descriptor = GC_make_descriptor(bitmap, words = length);
}

static Canary** typed(int index) { return GC_malloc_explicitly_typed(words * 8, descriptor); }

TEST(follows_a_typed_descriptor) {
  describe(4, 2);
  check_layout(typed, 2, 1);
}

TEST(follows_a_typed_descriptor_of_leading_pointers) {
  describe(3, 0);
  check_layout(typed, 0, 2);
}

TEST(follows_a_typed_descriptor_longer_than_a_word) {
  describe(200, 190);
  check_layout(typed, 190, 70);
}

static Canary** element(int index) {
  static Canary** array;
  if (index % 100 == 0) array = GC_calloc_explicitly_typed(100, words * 8, descriptor);
  return array + index % 100 * words;
}

TEST(follows_a_typed_descriptor_through_an_array) {
  describe(3, 1);
  check_layout(element, 1, 0);
}

static int kind;

static Canary** of_kind(int index) { return GC_generic_malloc(index % 50 ? 32 : 9000, kind); }

TEST(follows_the_length_of_a_custom_kind) {
  kind = (int)GC_new_kind(GC_new_free_list(), 16 | GC_DS_LENGTH, 0, 1);
  check_layout(of_kind, 1, 2);
}

TEST(follows_the_bitmap_of_a_custom_kind) {
  // The highest bit stands for the first word.
  kind = (int)GC_new_kind(GC_new_free_list(), (GC_word)1 << 61 | GC_DS_BITMAP, 0, 1);
  check_layout(of_kind, 2, 1);
}

static struct GC_ms_entry* mark_one_word(GC_word* object, struct GC_ms_entry* top,
                                         struct GC_ms_entry* limit, GC_word index) {
  return GC_MARK_AND_PUSH((void*)object[index], top, limit, (void**)&object[index]);
}

TEST(gives_a_mark_procedure_its_environment) {
  kind = (int)GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(mark_one_word), 3), 0, 1);
  check_layout(of_kind, 3, 1);
}

TEST(lets_a_mark_procedure_read_memory_from_malloc) {
  Canary*** owner = outside_slots();
  check_strong(owner[1]);
  GC_reachable_here(owner);
}

static Canary** dead_slots;

// As Guile's does with the slots of its stack that will not be read again.
static struct GC_ms_entry* clear_dead_slots(GC_word* object, struct GC_ms_entry* top,
                                            struct GC_ms_entry* limit, GC_word unused) {
  if (object[1]) memset(dead_slots, 0, COUNT * sizeof *dead_slots);
  return top;
}

static int kind_with(GC_mark_proc procedure) {
  return (int)GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(procedure), 0), 0, 1);
}

TEST(keeps_what_a_mark_procedure_writes) {
  dead_slots = calloc(COUNT, sizeof *dead_slots);
  GC_word* volatile owner = GC_generic_malloc(16, kind_with(clear_dead_slots));
  owner[1] = 1;
  for (int i = 0; i < COUNT; i++) dead_slots[i] = canary(i);
  run_cycles(2);
  CHECK(filled_with(dead_slots, 0, COUNT * sizeof *dead_slots) && owner[1]);
}

static int runs_after_finalizer;

static struct GC_ms_entry* count_late_runs(GC_word* object, struct GC_ms_entry* top,
                                           struct GC_ms_entry* limit, GC_word unused) {
  runs_after_finalizer += object[1] != 0;
  return top;
}

static void note_finalized(void* object, void* unused) {
  ((GC_word*)object)[1] = 1;
  deaths++;
}

// The finalizer may have freed what the procedure reads. Only a stray word reaches such an object.
TEST(runs_no_mark_procedure_on_a_dead_object_that_was_finalized) {
  run_cycles(2);
  kind = kind_with(count_late_runs);
  for (int i = 0; i < COUNT; i++)
    GC_REGISTER_FINALIZER(GC_generic_malloc(16, kind), note_finalized, NULL, NULL, NULL);
  EVENTUALLY(deaths >= MOST);
  run_cycles(2);
  CHECK(runs_after_finalizer < COUNT - MOST);
}

static void note_child_finalized(void* owner, void* unused) {
  note_finalized(*(void**)owner, NULL);
}

// `drop` makes garbage with a finalizer that has the object.
static void check_no_late_runs(void (*drop)(void* object)) {
  run_cycles(2);
  kind = kind_with(count_late_runs);
  for (int i = 0; i < COUNT; i++) drop(GC_generic_malloc(16, kind));
  EVENTUALLY(deaths >= MOST);
  run_cycles(3);
  CHECK(runs_after_finalizer < COUNT - MOST);
}

static void drop_in_an_owner(void* object) {
  void** owner = GC_MALLOC(16);
  *owner = object;
  GC_REGISTER_FINALIZER(owner, note_child_finalized, NULL, NULL, NULL);
}

TEST(runs_no_mark_procedure_on_a_dead_object_whose_owner_was_finalized) {
  check_no_late_runs(drop_in_an_owner);
}

static void drop_in_an_owner_with_a_long_link(void* object) {
  void** link = malloc(sizeof *link);
  GC_register_long_link(link, *link = object);
  drop_in_an_owner(object);
}

TEST(runs_no_mark_procedure_on_such_an_object_that_has_a_long_link) {
  check_no_late_runs(drop_in_an_owner_with_a_long_link);
}

static void note_data_finalized(void* object, void* data) { note_finalized(data, NULL); }

static void drop_as_data(void* object) {
  GC_REGISTER_FINALIZER(GC_MALLOC(16), note_data_finalized, object, NULL, NULL);
}

TEST(runs_no_mark_procedure_on_the_dead_data_of_a_finalizer) { check_no_late_runs(drop_as_data); }

static void drop_in_a_finalized_object(void* object) {
  static struct GC_finalizer_closure closure = {note_child_finalized, NULL};
  *(void**)GC_finalized_malloc(16, &closure) = object;
}

TEST(runs_no_mark_procedure_on_what_only_a_disclaimed_object_had) {
  GC_init_finalized_malloc();
  check_no_late_runs(drop_in_a_finalized_object);
}

static sem_t has_begun, may_end;

// It has the program collect before it is done with its object.
static void finalize_around_a_collection(void* owner, void* unused) {
  sem_post(&has_begun);
  while (sem_wait(&may_end) != 0) continue;
  for (int i = 0; i < COUNT; i++) note_finalized(((void**)owner)[i], NULL);
}

static void* drop_an_owner(void* unused) {
  void** owner = GC_MALLOC(COUNT * sizeof *owner);
  for (int i = 0; i < COUNT; i++) owner[i] = GC_generic_malloc(16, kind);
  GC_REGISTER_FINALIZER(owner, finalize_around_a_collection, NULL, NULL, NULL);
  return NULL;
}

static void* invoke_finalizers(void* unused) {
  GC_invoke_finalizers();
  return NULL;
}

TEST(runs_no_mark_procedure_on_what_was_being_finalized_during_a_collection) {
  GC_set_finalize_on_demand(1);
  sem_init(&has_begun, 0, 0);
  sem_init(&may_end, 0, 0);
  kind = kind_with(count_late_runs);
  run_cycles(2);
  pthread_t thread;
  CHECK(GC_pthread_create(&thread, NULL, drop_an_owner, NULL) == 0);
  CHECK(GC_pthread_join(thread, NULL) == 0);
  EVENTUALLY(GC_should_invoke_finalizers());
  CHECK(GC_pthread_create(&thread, NULL, invoke_finalizers, NULL) == 0);
  while (sem_wait(&has_begun) != 0) continue;
  GC_gcollect();
  sem_post(&may_end);
  CHECK(GC_pthread_join(thread, NULL) == 0);
  run_cycles(3);
  CHECK(deaths == COUNT && runs_after_finalizer < COUNT - MOST);
}

// There are more of them than the collector queues in one step.
TEST(runs_no_mark_procedure_on_what_was_finalized_as_the_program_began_to_invoke_finalizers) {
  run_cycles(2);
  kind = kind_with(count_late_runs);
  GC_disable();
  for (int i = 0; i < 3 * COUNT; i++)
    GC_REGISTER_FINALIZER(GC_generic_malloc(16, kind), note_finalized, NULL, NULL, NULL);
  GC_enable();
  while (deaths == 0) GC_MALLOC(24);
  GC_invoke_finalizers();
  EVENTUALLY(deaths >= 3 * MOST);
  run_cycles(2);
  CHECK(runs_after_finalizer < COUNT - MOST);
}

static int let_go(void* object) { return 0; }

// Read as a length, the link of a slot on a free list would reach far beyond the heap.
static void check_descriptor_in_first_word(bool is_always_scanned) {
  static GC_word* objects[COUNT];
  kind = (int)GC_new_kind(GC_new_free_list(), GC_DS_PER_OBJECT, 0, 1);
  if (is_always_scanned) GC_register_disclaim_proc(kind, let_go, 1);
  GC_disable();
  for (int i = 0; i < COUNT; i++) {
    objects[i] = GC_generic_malloc(24, kind);
    objects[i][0] = (GC_word)1 << 62 | GC_DS_BITMAP;
    objects[i][1] = (GC_word)canary(i);
  }
  GC_enable();
  run_cycles(3);
  for (int i = 0; i < COUNT; i++) CHECK(intact((Canary*)objects[i][1], i));
}

TEST(follows_a_descriptor_in_the_first_word_and_not_the_link_of_a_free_slot) {
  check_descriptor_in_first_word(false);
}

TEST(does_so_too_in_a_kind_whose_dead_objects_are_scanned) { check_descriptor_in_first_word(true); }

TEST(follows_a_typed_array_whose_elements_have_a_mark_procedure) {
  GC_descr element = GC_MAKE_PROC(GC_new_proc(mark_one_word), 0);
  GC_make_descriptor(&(GC_word){1}, 1);
  check_strong(GC_calloc_explicitly_typed(COUNT, sizeof(void*), element));
}
