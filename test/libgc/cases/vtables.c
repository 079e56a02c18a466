// gcj objects, whose descriptor is the second word of their vtable.
#include "check.h"

#include <gc/gc_gcj.h>
#include <gc/gc_mark.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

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

TEST(follows_a_vtable_to_a_descriptor_in_the_object) {
  static GC_word vtable[2] = {0, sizeof(GC_word) | GC_DS_PER_OBJECT};
  GC_init_gcj_malloc(PROCEDURE, mark_seen);
  GC_word* volatile array = GC_gcj_malloc((2 + COUNT) * sizeof(GC_word), vtable);
  array[1] = (2 + COUNT) * sizeof(GC_word) | GC_DS_LENGTH;
  check_strong((Canary**)array + 2);
  GC_reachable_here(array);
}

static GC_word short_vtable[2] = {0, 16 | GC_DS_LENGTH};
static sem_t allocated;

// The slot after its last object is the next on its free list, and a stray word may point to that.
static void* leave_stray_pointer(void* slot) {
  char* last = NULL;
  for (int i = 0; i < 5; i++) last = GC_gcj_malloc(sizeof(Object), short_vtable);
  *(char**)slot = last + GC_size(last);
  sem_post(&allocated);
  return NULL;
}

static void* leave_stray_pointer_and_stay(void* slot) {
  leave_stray_pointer(slot);
  while (pause() < 0) continue;
  return NULL;
}

static void start_and_await(void* (*run)(void*), pthread_t* thread) {
  static char* stray;
  GC_init_gcj_malloc(PROCEDURE, mark_seen);
  sem_init(&allocated, 0, 0);
  CHECK(GC_pthread_create(thread, NULL, run, &stray) == 0);
  while (sem_wait(&allocated) != 0) continue;
}

// Read as a descriptor, the second word of each of these would be a length far beyond the heap.
static void reuse_free_slots(void) {
  GC_gcollect();
  for (int i = 0; i < COUNT; i++) {
    objects[i] = GC_gcj_malloc(sizeof(Object), short_vtable);
    objects[i]->seen = canary(i);
  }
  GC_gcollect();
  run_cycles(2);
  for (int i = 0; i < COUNT; i++) CHECK(intact(objects[i]->seen, i));
}

TEST(takes_no_link_of_an_ended_threads_free_list_for_a_vtable) {
  pthread_t thread;
  start_and_await(leave_stray_pointer, &thread);
  CHECK(GC_pthread_join(thread, NULL) == 0);
  reuse_free_slots();
}

EARLY_TEST(takes_no_link_of_a_free_list_that_a_fork_left_behind_for_a_vtable) {
  GC_set_handle_fork(1);
  GC_INIT();
  pthread_t thread;
  start_and_await(leave_stray_pointer_and_stay, &thread);
  run_cycles(2);
  pid_t child = fork();
  if (child == 0) reuse_free_slots(), _exit(0);
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}
