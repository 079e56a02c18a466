// Fibers as Crystal has them: the program pushes the stacks that are not running, and says where
// the running one begins.
#include "check.h"

#include <gc/gc_mark.h>
#include <ucontext.h>

enum { FIBERS = 4, STACK_BYTES = 256 * 1024, ROUNDS = 2 };

typedef struct {
  ucontext_t context;
  char* top;
  struct GC_stack_base bottom;
} Fiber;

// The last one is the thread's own stack.
static Fiber fibers[FIBERS + 1];
static int running = FIBERS;
static GC_push_other_roots_proc push_threads;
static void (*set_bottom)(struct GC_stack_base* bottom);

static void push_fibers(void) {
  for (int i = 0; i <= FIBERS; i++) {
    if (i != running && fibers[i].top) GC_push_all_eager(fibers[i].top, fibers[i].bottom.mem_base);
  }
  if (push_threads) push_threads();
}

static void switch_to(int next) {
  Fiber* self = &fibers[running];
  self->top = __builtin_frame_address(0);
  running = next;
  set_bottom(&fibers[next].bottom);
  CHECK(swapcontext(&self->context, &fibers[next].context) == 0);
}

static void take_turns(void) {
  Canary* own[COUNT];
  fill_with_mortals(own);
  for (int round = 0; round < ROUNDS; round++) {
    run_cycles(1);
    switch_to((running + 1) % (FIBERS + 1));
    CHECK(deaths == 0 && all_intact(own));
  }
}

static void run_fibers(void) {
  GC_get_my_stackbottom(&fibers[FIBERS].bottom);
  for (int i = 0; i < FIBERS; i++) {
    ucontext_t* context = &fibers[i].context;
    CHECK(getcontext(context) == 0);
    context->uc_stack = (stack_t){.ss_sp = calloc(1, STACK_BYTES), .ss_size = STACK_BYTES};
    fibers[i].bottom.mem_base = (char*)context->uc_stack.ss_sp + STACK_BYTES;
    makecontext(context, take_turns, 0);
  }
  push_threads = GC_get_push_other_roots();
  GC_set_push_other_roots(push_fibers);
  take_turns();
  for (int i = 0; i < FIBERS; i++) fibers[i].top = NULL;
  EVENTUALLY(deaths >= FIBERS * MOST);
}

static void* set_bottom_locked(void* bottom) {
  GC_set_stackbottom(NULL, bottom);
  return NULL;
}

static void set_by_call(struct GC_stack_base* bottom) {
  GC_call_with_alloc_lock(set_bottom_locked, bottom);
}

static void set_by_variable(struct GC_stack_base* bottom) { GC_stackbottom = bottom->mem_base; }

TEST(scans_fibers_whose_bottom_is_set_by_a_call) {
  set_bottom = set_by_call;
  run_fibers();
}

TEST(scans_fibers_whose_bottom_is_set_by_the_variable) {
  set_bottom = set_by_variable;
  run_fibers();
}

static Canary** outside;

static void push_outside(void) {
  GC_push_all(outside, outside + COUNT);
  if (push_threads) push_threads();
}

TEST(scans_a_range_that_the_callback_pushes) {
  outside = calloc(COUNT, sizeof *outside);
  push_threads = GC_get_push_other_roots();
  GC_set_push_other_roots(push_outside);
  check_strong(outside);
}

// Boehm bears this only while the thread has free objects of that size at hand.
enum { NOTES = 6, NOTE_BYTES = 100, NOTES_TO_FILL_CACHE = 45 };
static char* notes[2 * NOTES];
static int note_count;

static void take_note(void) {
  notes[note_count] = memset(GC_MALLOC(NOTE_BYTES), note_count + 1, NOTE_BYTES);
  note_count++;
}

static void push_and_allocate(void) {
  if (note_count < 2 * NOTES - 1) take_note();
  if (push_threads) push_threads();
}

TEST(lets_the_callback_allocate) {
  for (int i = 0; i < NOTES_TO_FILL_CACHE; i++) CHECK(GC_MALLOC(NOTE_BYTES));
  push_threads = GC_get_push_other_roots();
  GC_set_push_other_roots(push_and_allocate);
  while (note_count < 2 * NOTES - 1) {
    // This one comes from the cache that the callback has filled.
    if (note_count % 2) take_note();
    churn(32768);
  }
  for (GC_word end = GC_get_gc_no() + 3; GC_get_gc_no() < end;) {
    memset(GC_MALLOC(NOTE_BYTES), 0xff, NOTE_BYTES);
  }
  for (int i = 0; i < note_count; i++) CHECK(filled_with(notes[i], i + 1, NOTE_BYTES));
}
