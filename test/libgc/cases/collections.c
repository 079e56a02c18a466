// What a program may conclude from GC_gc_no, from the events, and from the finalizers' queue.
#include "check.h"

#include <gc/gc_mark.h>

MID_MARK_TEST(keeps_a_hidden_object_for_as_long_as_the_number_stands) {
  static Canary* revealed[COUNT];
  int count = 0;
  for (GC_word end = GC_get_gc_no() + 6; GC_get_gc_no() < end && count < COUNT;) {
    Canary* volatile made = canary(count);
    GC_word number = GC_get_gc_no();
    volatile GC_hidden_pointer hidden = GC_HIDE_POINTER(made);
    made = NULL;
    churn(32768);
    if (GC_get_gc_no() == number) revealed[count++] = GC_REVEAL_POINTER(hidden);
  }
  run_cycles(3);
  for (int i = 0; i < count; i++) CHECK(intact(revealed[i], i));
}

static int count_set(Canary* const* links) {
  int count = 0;
  for (int i = 0; i < COUNT; i++) count += links[i] != NULL;
  return count;
}

TEST(clears_no_link_while_the_number_stands) {
  Canary** links = GC_MALLOC_ATOMIC(COUNT * sizeof *links);
  for (int i = 0; i < COUNT; i++)
    GC_general_register_disappearing_link((void**)&links[i], links[i] = canary(i));
  while (count_set(links) > COUNT - MOST) {
    GC_word number = GC_get_gc_no();
    int before = count_set(links);
    churn(32768);
    CHECK(count_set(links) == before || GC_get_gc_no() != number);
  }
  run_cycles(3);
}

static GC_hidden_pointer table[COUNT];
static Canary* held[COUNT];

static void forget(void* object, void* unused) {
  uintptr_t id = ((Canary*)object)->id;
  CHECK(held[id] != object);
  table[id] = 0;
  deaths++;
}

// A table of hidden pointers whose finalizers remove them is safe while none is waiting.
MID_MARK_TEST(finalizes_no_object_that_was_revealed_while_the_queue_was_empty) {
  GC_invoke_finalizers();
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < COUNT; i++) {
      if (table[i]) continue;
      Canary* made = canary(i);
      GC_REGISTER_FINALIZER(made, forget, NULL, NULL, NULL);
      table[i] = GC_HIDE_POINTER(made);
    }
    enter_mark();
    GC_invoke_finalizers();
    for (int i = 0; i < COUNT; i++) held[i] = table[i] ? GC_REVEAL_POINTER(table[i]) : NULL;
    run_cycles(3);
    memset(held, 0, sizeof held);
  }
  EVENTUALLY(deaths >= MOST);
}

static int told[GC_EVENT_POST_START_WORLD + 1];

static void count_event(GC_EventType event) { told[event]++; }

MID_MARK_TEST(tells_each_event_once_for_each_number_within_one_call) {
  GC_word first = GC_get_gc_no();
  GC_set_on_collection_event(count_event);
  while (GC_get_gc_no() < first + 4) {
    GC_MALLOC(2000);
    for (int event = 0; event <= GC_EVENT_POST_START_WORLD; event++)
      CHECK(told[event] == (int)(GC_get_gc_no() - first));
  }
}

static Canary* survivor;
static GC_hidden_pointer doomed[COUNT];
static int seen_unmarked;

static void read_marks(GC_EventType event) {
  if (event != GC_EVENT_MARK_END) return;
  CHECK(GC_is_marked(survivor));
  for (int i = 0; i < COUNT; i++) {
    if (!doomed[i] || GC_is_marked(GC_REVEAL_POINTER(doomed[i]))) continue;
    doomed[i] = 0;
    seen_unmarked++;
  }
}

TEST(frees_no_object_that_it_has_called_marked) {
  run_cycles(3);
  survivor = canary(1);
  GC_set_on_collection_event(read_marks);
  for (int i = 0; i < COUNT; i++) {
    Canary* made = canary(i);
    doomed[i] = GC_HIDE_POINTER(made);
  }
  EVENTUALLY(seen_unmarked >= MOST);
  run_cycles(2);
  for (int i = 0; i < COUNT; i++)
    CHECK(!doomed[i] || ((Canary*)GC_REVEAL_POINTER(doomed[i]))->id == i);
}

// Boehm cannot be asked about a block that is wholly free, so each keeps some of its objects.
TEST(calls_no_object_marked_that_a_collection_has_freed) {
  static Canary* kept[COUNT];
  run_cycles(2);
  GC_disable();
  for (int i = 0; i < COUNT; i++) {
    doomed[i] = GC_HIDE_POINTER(canary(i));
    kept[i] = canary(i);
  }
  GC_enable();
  GC_gcollect();
  for (int i = 0; i < COUNT; i++) {
    seen_unmarked += !GC_is_marked(GC_REVEAL_POINTER(doomed[i]));
    CHECK(GC_is_marked(kept[i]));
  }
  CHECK(seen_unmarked > COUNT / 2);
}

static void mark_the_doomed(GC_EventType event) {
  for (int i = 0; event == GC_EVENT_MARK_END && i < COUNT; i++)
    GC_set_mark_bit(GC_REVEAL_POINTER(doomed[i]));
}

TEST(neither_finalizes_nor_unlinks_what_the_program_marks_at_the_end_of_the_mark) {
  static Canary* kept[COUNT];
  fill_with_mortals(kept);
  run_cycles(2);
  for (int i = 0; i < COUNT; i++) {
    doomed[i] = GC_HIDE_POINTER(kept[i]);
    GC_general_register_disappearing_link((void**)&doomed[i], kept[i]);
  }
  GC_set_on_collection_event(mark_the_doomed);
  memset(kept, 0, sizeof kept);
  GC_gcollect();
  run_cycles(2);
  for (int i = 0; i < COUNT; i++) CHECK(doomed[i] && deaths == 0);
}
