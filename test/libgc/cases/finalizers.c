#include "check.h"

#include <setjmp.h>

typedef void Register(void*, GC_finalization_proc, void*, GC_finalization_proc*, void**);

typedef struct Node {
  struct Node* next;
  Canary* payload;
  int id;
} Node;

static int times_finalized[2 * COUNT];

static void finalize_node(void* object, void* data) {
  Node* node = object;
  CHECK(intact(node->payload, node->id) && intact(data, node->id));
  CHECK(++times_finalized[node->id] == 1);
  deaths++;
}

static Node* node(int id, Register* add, GC_finalization_proc finalize) {
  Node* made = GC_NEW(Node);
  made->payload = canary(id);
  made->id = id;
  add(made, finalize, canary(id), NULL, NULL);
  return made;
}

TEST(runs_a_finalizer_once_with_its_object_and_data_whole) {
  static Node* kept[COUNT];
  for (int i = 0; i < COUNT; i++) kept[i] = node(i, GC_register_finalizer, finalize_node);
  run_cycles(3);
  CHECK(deaths == 0);
  memset(kept, 0, sizeof kept);
  EVENTUALLY(deaths >= MOST);
  run_cycles(2);
}

static void finalize_owner(void* object, void* data) {
  CHECK(times_finalized[((Node*)object)->next->id] == 0);
  finalize_node(object, data);
}

TEST(finalizes_an_owner_before_what_it_points_to) {
  for (int i = 0; i < COUNT; i++) {
    Node* owned = node(COUNT + i, GC_register_finalizer, finalize_node);
    node(i, GC_register_finalizer, finalize_owner)->next = owned;
  }
  EVENTUALLY(deaths >= 2 * MOST);
}

static void make_rings_of_two(Register* add) {
  for (int i = 0; i < COUNT; i++) {
    Node* first = node(i, add, finalize_node);
    first->next = node(COUNT + i, add, finalize_node);
    first->next->next = first;
  }
}

TEST(never_finalizes_an_ordered_ring) {
  GC_set_warn_proc(GC_ignore_warn_proc);
  make_rings_of_two(GC_register_finalizer);
  run_cycles(4);
  CHECK(deaths == 0);
}

TEST(finalizes_a_ring_without_order) {
  make_rings_of_two(GC_register_finalizer_no_order);
  EVENTUALLY(deaths >= 2 * MOST);
}

TEST(ignores_pointers_to_self_when_told_to) {
  for (int i = 0; i < COUNT; i++) {
    Node* made = node(i, GC_register_finalizer_ignore_self, finalize_node);
    made->next = made;
  }
  EVENTUALLY(deaths >= MOST);
}

static int notices;

static void notice(void) { notices++; }

TEST(holds_finalizers_until_they_are_asked_for) {
  GC_set_finalize_on_demand(1);
  GC_set_finalizer_notifier(notice);
  for (int i = 0; i < COUNT; i++) node(i, GC_register_finalizer_no_order, finalize_node);
  EVENTUALLY(notices > 0);
  // Those in the queue must live through further cycles.
  run_cycles(4);
  CHECK(deaths == 0 && GC_should_invoke_finalizers());
  int invoked = GC_invoke_finalizers();
  CHECK(invoked == deaths && deaths >= MOST && !GC_should_invoke_finalizers());
}

static Canary* revived[COUNT];
static int revivals;

static void revive(void* object, void* unused) {
  revived[((Canary*)object)->id] = object;
  revivals++;
  GC_REGISTER_FINALIZER(object, count_death, (void*)&deaths, NULL, NULL);
}

TEST(lets_a_finalizer_revive_its_object) {
  for (int i = 0; i < COUNT; i++) GC_REGISTER_FINALIZER(canary(i), revive, NULL, NULL, NULL);
  EVENTUALLY(revivals >= MOST);
  run_cycles(3);
  CHECK(deaths == 0);
  for (int i = 0; i < COUNT; i++) CHECK(!revived[i] || intact(revived[i], i));
  memset(revived, 0, sizeof revived);
  EVENTUALLY(deaths >= MOST * 9 / 10);
}

static void allocate_and_finalize(void* object, void* data) {
  churn(16384);
  finalize_node(object, data);
}

TEST(lets_a_finalizer_allocate) {
  for (int i = 0; i < COUNT; i++) node(i, GC_register_finalizer, allocate_and_finalize);
  EVENTUALLY(deaths >= MOST);
}

MID_MARK_TEST(replaces_and_removes_finalizers_during_a_mark) {
  static Canary* kept[COUNT];
  static _Atomic int replaced;
  fill_with_mortals(kept);
  enter_mark();
  for (int i = 0; i < COUNT; i++) {
    GC_finalization_proc old;
    void* data;
    GC_REGISTER_FINALIZER(kept[i], i % 2 ? count_death : NULL, (void*)&replaced, &old, &data);
    CHECK(old == count_death && data == &deaths);
    kept[i] = NULL;
  }
  EVENTUALLY(replaced >= MOST / 2);
  CHECK(deaths == 0 && replaced <= COUNT / 2);
}

TEST(finalizes_within_an_explicit_collection) {
  run_cycles(2);
  for (int i = 0; i < COUNT; i++) mortal(i);
  GC_gcollect();
  CHECK(deaths >= MOST);
}

MID_MARK_TEST(does_not_let_an_older_mark_stand_for_an_explicit_collection) {
  static Canary* kept[COUNT];
  run_cycles(2);
  fill_with_mortals(kept);
  enter_mark();
  memset(kept, 0, sizeof kept);
  GC_gcollect();
  CHECK(deaths >= MOST);
}

static jmp_buf escape;

static void jump_out_once(void* object, void* unused) {
  static bool jumped;
  if (jumped) return;
  jumped = true;
  longjmp(escape, 1);
}

TEST(goes_on_finalizing_after_a_finalizer_has_jumped_out) {
  if (!setjmp(escape)) {
    for (int i = 0; i < 20; i++) GC_REGISTER_FINALIZER(canary(i), jump_out_once, NULL, NULL, NULL);
    EVENTUALLY(false);
  }
  for (int i = 0; i < COUNT; i++) mortal(i);
  EVENTUALLY(deaths >= MOST);
}

// As when each stands for an open file.
SCENE(keep_few_finalizers_waiting) {
  for (int made = 0; made < 20 * COUNT; made++) {
    GC_REGISTER_FINALIZER(GC_MALLOC_ATOMIC(200), count_death, &deaths, NULL, NULL);
    CHECK(made - deaths < COUNT);
  }
}

TEST(finalizes_an_object_that_waits_to_be_unreachable_before_what_it_points_to) {
  for (int i = 0; i < COUNT; i++) {
    Node* owned = node(COUNT + i, GC_register_finalizer, finalize_node);
    node(i, GC_register_finalizer_unreachable, finalize_owner)->next = owned;
  }
  EVENTUALLY(deaths >= 2 * MOST);
}

static void allocate_much(void* object, void* unused) {
  static int depth;
  CHECK(++depth <= 16);
  GC_MALLOC_ATOMIC(MiB / 4);
  depth--;
  deaths++;
}

TEST(nests_finalizers_only_a_few_deep) {
  run_cycles(2);
  GC_disable();
  for (int i = 0; i < COUNT; i++)
    GC_REGISTER_FINALIZER(GC_MALLOC(8), allocate_much, NULL, NULL, NULL);
  GC_enable();
  EVENTUALLY(deaths >= MOST);
}

static void make_and_drop(void) {
  GC_REGISTER_FINALIZER(GC_MALLOC(32), count_death, &deaths, NULL, NULL);
}

SCENE(finalize_the_last_object) {
  for (int made = 1; made <= 20; made++) {
    make_and_drop();
    GC_gcollect();
    CHECK(deaths == made);
  }
}

SCENE(keep_few_finalizers_waiting_beside_live_data) {
  static void* live[8 * 1024];
  for (int i = 0; i < 8 * 1024; i++) live[i] = GC_MALLOC(1000);
  for (int made = 0; made < 60 * COUNT; made++) {
    GC_REGISTER_FINALIZER(GC_MALLOC(90), count_death, &deaths, NULL, NULL);
    CHECK(made - deaths < 15 * COUNT && live[0]);
  }
}

// The library exports this, and no installed header declares it.
void GC_incr_bytes_allocd(size_t bytes);

static void* report_a_mebibyte(void* unused) {
  GC_incr_bytes_allocd(MiB);
  return NULL;
}

// An object may wait for two cycles. A clone's may be outrun by 72 MiB and two lists of 19 objects.
SCENE(hold_memory_outside) {
  for (int made = 0; made < 4 * COUNT; made++) {
    GC_REGISTER_FINALIZER(GC_MALLOC(200), count_death, &deaths, NULL, NULL);
    GC_call_with_alloc_lock(report_a_mebibyte, NULL);
    CHECK(made - deaths < 250);
  }
}

static void leave_address_on_stack(void* object, void* unused) {
  void* volatile copies[64];
  for (int i = 0; i < 64; i++) copies[i] = object;
  CHECK(copies[0]);
  GC_REGISTER_FINALIZER(object, count_death, &deaths, NULL, NULL);
}

static void make_twice_mortal(void) {
  GC_REGISTER_FINALIZER(GC_MALLOC(32), leave_address_on_stack, NULL, NULL, NULL);
}

static void collect_under_unused_words(void) {
  void* volatile unused[128];
  unused[0] = NULL;
  GC_gcollect();
  CHECK(!unused[0]);
}

SCENE(finalize_twice_on_one_stack) {
  GC_set_finalize_on_demand(1);
  make_twice_mortal();
  GC_gcollect();
  CHECK(GC_invoke_finalizers() == 1);
  collect_under_unused_words();
  CHECK(GC_invoke_finalizers() == 1 && deaths == 1);
}
