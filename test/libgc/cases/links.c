#include "check.h"

#include <gc/gc_typed.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

typedef int Register(void** link, const void* target);

static Canary** new_links(void) {
  return memset(GC_MALLOC_ATOMIC(COUNT * sizeof(void*)), 0, COUNT * sizeof(void*));
}

static void link_to(Canary** link, Canary* target, Register* add) {
  *link = target;
  CHECK(add((void**)link, target) == GC_SUCCESS);
}

static void link_to_garbage(Canary** links, Register* add) {
  static Canary* kept[COUNT];
  for (int i = 0; i < COUNT; i++) link_to(&links[i], kept[i] = canary(i), add);
  memset(kept, 0, sizeof kept);
}

static int cleared(Canary* const* links) {
  int count = 0;
  for (int i = 0; i < COUNT; i++) count += !links[i];
  return count;
}

static void check_cleared_at_death(Register* add) {
  static Canary* kept[COUNT];
  Canary** links = new_links();
  for (int i = 0; i < COUNT; i++) link_to(&links[i], kept[i] = canary(i), add);
  CHECK(add((void**)&links[0], kept[0]) == GC_DUPLICATE);
  run_cycles(3);
  CHECK(!memcmp(links, kept, sizeof kept) && all_intact(links));
  memset(kept, 0, sizeof kept);
  EVENTUALLY(cleared(links) >= MOST);
}

TEST(clears_a_link_once_its_target_is_dead) {
  check_cleared_at_death(GC_general_register_disappearing_link);
}

TEST(clears_a_long_link_once_its_target_is_dead) { check_cleared_at_death(GC_register_long_link); }

TEST(clears_a_hidden_link_in_static_data) {
  static Canary* links[COUNT];
  for (int i = 0; i < COUNT; i++) {
    Canary* target = canary(i);
    links[i] = (Canary*)GC_HIDE_POINTER(target);
    CHECK(GC_general_register_disappearing_link((void**)&links[i], target) == GC_SUCCESS);
  }
  EVENTUALLY(cleared(links) >= MOST);
}

TEST(clears_links_within_an_explicit_collection) {
  Canary** links = new_links();
  run_cycles(2);
  link_to_garbage(links, GC_general_register_disappearing_link);
  GC_gcollect();
  CHECK(cleared(links) >= MOST);
}

// Reads links whose targets the snapshot has condemned, and keeps half of those in `strong`.
static void check_revival(Canary** strong, Register* add) {
  int revived = 0;
  for (int round = 0; round < 20 && revived < COUNT / 2; round++) {
    Canary** links = new_links();
    link_to_garbage(links, add);
    enter_mark();
    for (int i = 0; i < COUNT; i += 2) revived += (strong[i] = links[i]) != NULL;
    run_cycles(3);
    for (int i = 0; i < COUNT; i++) {
      CHECK(!strong[i] || links[i] == strong[i]);
      CHECK(!links[i] || intact(links[i], i));
    }
    memset(strong, 0, COUNT * sizeof *strong);
    EVENTUALLY(cleared(links) >= MOST);
  }
  CHECK(revived >= COUNT / 2);
}

MID_MARK_TEST(keeps_a_target_revived_into_static_data) {
  static Canary* strong[COUNT];
  check_revival(strong, GC_general_register_disappearing_link);
}

MID_MARK_TEST(keeps_a_target_revived_into_an_old_object) {
  Canary** strong = GC_MALLOC(COUNT * sizeof *strong);
  run_cycles(2);
  check_revival(strong, GC_general_register_disappearing_link);
}

MID_MARK_TEST(keeps_a_target_revived_into_the_end_of_a_large_object) {
  Canary** large = GC_MALLOC(MiB);
  run_cycles(2);
  check_revival(large + MiB / sizeof *large - COUNT, GC_general_register_disappearing_link);
  GC_reachable_here(large);
}

MID_MARK_TEST(keeps_a_target_revived_into_a_large_typed_array) {
  GC_word is_pointer = 1;
  Canary** large = GC_CALLOC_EXPLICITLY_TYPED(8 * COUNT, 8, GC_make_descriptor(&is_pointer, 1));
  run_cycles(2);
  check_revival(large + 7 * COUNT, GC_general_register_disappearing_link);
  GC_reachable_here(large);
}

MID_MARK_TEST(keeps_a_target_revived_where_only_a_mark_procedure_looks) {
  Canary*** owner = outside_slots();
  run_cycles(2);
  check_revival(owner[1], GC_general_register_disappearing_link);
  GC_reachable_here(owner);
}

// The child shares the written pages, which hides the writes from a watch that goes by sharing.
MID_MARK_TEST(keeps_a_target_revived_before_the_program_forks) {
  Canary** strong = GC_MALLOC(MiB);
  for (int round = 0; round < 4; round++) {
    Canary** links = new_links();
    link_to_garbage(links, GC_general_register_disappearing_link);
    enter_mark();
    memcpy(strong + COUNT, links, COUNT * sizeof *links);
    pid_t child = _Fork();
    if (child == 0) _exit((int)sleep(60));
    run_cycles(2);
    CHECK(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
    CHECK(!memcmp(strong + COUNT, links, COUNT * sizeof *links));
    memset(strong, 0, MiB);
  }
}

MID_MARK_TEST(keeps_a_target_revived_as_the_data_of_a_finalizer) {
  static void* holders[COUNT];
  static bool revived[COUNT];
  Canary** links = new_links();
  link_to_garbage(links, GC_general_register_disappearing_link);
  enter_mark();
  for (int i = 0; i < COUNT; i++) {
    holders[i] = GC_MALLOC(8);
    Canary* target = links[i];
    revived[i] = target;
    GC_REGISTER_FINALIZER(holders[i], count_death, target, NULL, NULL);
  }
  run_cycles(3);
  for (int i = 0; i < COUNT; i++) CHECK(!revived[i] || links[i]);
}

// Else a program could get an object through one link after another has told of its death.
MID_MARK_TEST(clears_a_link_that_is_made_during_a_mark_together_with_the_old_one) {
  Canary **links = new_links(), **late = new_links();
  link_to_garbage(links, GC_general_register_disappearing_link);
  enter_mark();
  for (int i = 0; i < COUNT; i++) {
    Canary* target = links[i];
    if (!target) continue;
    link_to(&late[i], target,
            i % 2 ? GC_register_long_link : GC_general_register_disappearing_link);
  }
  for (int round = 0; round < 4; round++) {
    run_cycles(1);
    for (int i = 0; i < COUNT; i++) CHECK(links[i] || !late[i]);
  }
}

MID_MARK_TEST(keeps_a_target_revived_onto_the_stack_from_a_long_link) {
  Canary* strong[COUNT] = {0};
  check_revival(strong, GC_register_long_link);
}

MID_MARK_TEST(keeps_what_was_taken_out_of_a_condemned_target) {
  static Canary* wrappers[COUNT];
  Canary** links = new_links();
  link_to_garbage(links, GC_general_register_disappearing_link);
  enter_mark();
  for (int i = 0; i < COUNT; i++) {
    Canary* target = links[i];
    if (!target) continue;
    wrappers[i] = GC_NEW(Canary);
    *wrappers[i] = *target;
    target->child = NULL;
  }
  EVENTUALLY(cleared(links) >= MOST);
  run_cycles(2);
  for (int i = 0; i < COUNT; i++) CHECK(!wrappers[i] || intact(wrappers[i], i));
}

MID_MARK_TEST(does_not_finalize_a_revived_target) {
  static Canary* strong[COUNT];
  Canary** links = new_links();
  for (int i = 0; i < COUNT; i++) {
    link_to(&links[i], mortal(i), GC_general_register_disappearing_link);
  }
  enter_mark();
  memcpy(strong, links, sizeof strong);
  run_cycles(4);
  CHECK(deaths <= cleared(strong) && !memcmp(strong, links, sizeof strong));
}

// A table of symbols: a name must give the same object for as long as anything holds that object.
TEST(keeps_a_weak_table_true_through_many_cycles) {
  static Canary* held[COUNT];
  Canary** table = new_links();
  unsigned seed = 12;
  for (GC_word end = GC_get_gc_no() + 20; GC_get_gc_no() < end;) {
    int name = rand_r(&seed) % COUNT;
    Canary* symbol = table[name];
    CHECK(!held[name] || held[name] == symbol);
    if (!symbol)
      link_to(&table[name], symbol = canary(name), GC_general_register_disappearing_link);
    CHECK(intact(symbol, name));
    held[name] = rand_r(&seed) % 2 ? symbol : NULL;
    churn(2000);
  }
}

SCENE(lose_links_twice) {
  clears_a_link_once_its_target_is_dead();
  clears_a_link_once_its_target_is_dead();
}

// As a daemon does. The numbers then go to files of its own, which must stay open.
SCENE(close_every_descriptor) {
  enum { FILES = 80 };
  clears_a_link_once_its_target_is_dead();
  enter_mark();
  for (int fd = 3; fd < FILES; fd++) CHECK(dup2(1, fd) == fd);
  clears_a_link_once_its_target_is_dead();
  for (int fd = 3; fd < FILES; fd++) CHECK(close(fd) == 0);
}

static Canary **short_links, **long_links;

static void look_at_links(void* object, void* unused) {
  uintptr_t id = ((Canary*)object)->id;
  CHECK(!short_links[id] && long_links[id] == object && intact(object, id));
  deaths++;
}

TEST(clears_a_link_before_the_finalizer_and_a_long_link_after_it) {
  short_links = new_links();
  long_links = new_links();
  for (int i = 0; i < COUNT; i++) {
    Canary* target = canary(i);
    link_to(&short_links[i], target, GC_general_register_disappearing_link);
    link_to(&long_links[i], target, GC_register_long_link);
    GC_REGISTER_FINALIZER(target, look_at_links, NULL, NULL, NULL);
  }
  EVENTUALLY(deaths >= MOST && cleared(long_links) >= MOST);
}

static int links_left_set;

static void look_at_link_to_child(void* owner, void* unused) {
  links_left_set += short_links[(*(Canary**)owner)->id] != NULL;
  deaths++;
}

TEST(clears_a_link_before_the_finalizer_of_its_targets_owner) {
  short_links = new_links();
  for (int i = 0; i < COUNT; i++) {
    Canary** owner = GC_NEW(Canary*);
    link_to(&short_links[i], *owner = canary(i), GC_general_register_disappearing_link);
    GC_REGISTER_FINALIZER(owner, look_at_link_to_child, NULL, NULL, NULL);
  }
  EVENTUALLY(deaths >= MOST);
  // Under Boehm, stray words keep about a tenth of the targets.
  CHECK(links_left_set < COUNT / 2);
}

MID_MARK_TEST(leaves_alone_a_link_that_was_moved_or_unregistered) {
  static Canary* kept[COUNT];
  Canary **links = new_links(), **moved = new_links();
  for (int i = 0; i < COUNT; i++) {
    link_to(&links[i], kept[i] = canary(i), GC_general_register_disappearing_link);
  }
  enter_mark();
  for (int i = 0; i < COUNT; i++) {
    moved[i] = links[i];
    CHECK(GC_move_disappearing_link((void**)&links[i], (void**)&moved[i]) == GC_SUCCESS);
    CHECK(GC_move_disappearing_link((void**)&links[i], (void**)&moved[i]) == GC_NOT_FOUND);
    if (i % 2) CHECK(GC_unregister_disappearing_link((void**)&moved[i]) == 1);
    CHECK(GC_unregister_disappearing_link((void**)&links[i]) == 0);
    kept[i] = NULL;
  }
  EVENTUALLY(cleared(moved) >= MOST / 2);
  CHECK(cleared(links) == 0);
  for (int i = 1; i < COUNT; i += 2) CHECK(moved[i]);
}

TEST(forgets_a_link_whose_own_object_has_died) {
  enum { SUCCESSORS = 50 * COUNT };
  static Canary* kept[COUNT];
  for (int i = 0; i < COUNT; i++) {
    link_to(GC_MALLOC_ATOMIC(40), kept[i] = mortal(i), GC_general_register_disappearing_link);
  }
  run_cycles(4);
  char** successors = GC_MALLOC(SUCCESSORS * sizeof *successors);
  for (int i = 0; i < SUCCESSORS; i++) successors[i] = memset(GC_MALLOC_ATOMIC(40), 0x77, 40);
  memset(kept, 0, sizeof kept);
  EVENTUALLY(deaths >= MOST);
  for (int i = 0; i < SUCCESSORS; i++) CHECK(filled_with(successors[i], 0x77, 40));
}
