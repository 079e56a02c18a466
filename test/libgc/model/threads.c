// Nodes that only the stack of a blocked or a cancelled thread keeps alive.
#include <unistd.h>

#include "model.h"

static void* nap(void* unused) {
  usleep(200);
  return NULL;
}

void block_with_node(Island* island) {
  Ref ref = detach(island);
  GC_do_blocking(nap, NULL);
  attach(island, ref);
}

typedef struct {
  char* node;
  char** return_to;
  bool allocates;
} Loan;

// During a mark, this could move the node from a stack to a root that has been scanned already.
static void give_back(void* data) {
  Loan* loan = data;
  if (is_world_stopped()) disagree(NULL, "a cancelled thread runs while the world is stopped");
  *loan->return_to = loan->node;
  loan->node = NULL;
}

static void* keep(void* data) {
  Loan loan = *(Loan*)data;
  ((Loan*)data)->node = NULL;
  pthread_cleanup_push(give_back, &loan);
  for (;;) {
    if (loan.allocates) litter(1);
    usleep(loan.allocates ? 100 : 100000);
  }
  pthread_cleanup_pop(0);
}

static void lend(Island* island, Keeper* keeper) {
  Ref ref = make_node(island);
  Loan* loan = GC_NEW(Loan);
  CHECK(loan);
  *loan = (Loan){ref.address, keeper->returned.place, below(2)};
  keeper->returned.shadow = ref.shadow;
  CHECK(GC_pthread_create(&keeper->thread, NULL, keep, loan) == 0);
  keeper->state = WAITING;
}

static void* cancel(void* data) {
  Keeper* keeper = data;
  CHECK(GC_pthread_cancel(keeper->thread) == 0);
  keeper->state = CANCELLED;
  return NULL;
}

// A blocked thread is not stopped, so it can cancel one that is.
static void* cancel_when_stopped(void* keeper) {
  for (int naps = 0; naps < 20 && !is_world_stopped(); naps++) usleep(100);
  return cancel(keeper);
}

void recall_keeper(Island* island) {
  Keeper* keeper = &island->keeper;
  if (keeper->state == ABSENT) return;
  if (keeper->state == WAITING) cancel(keeper);
  void* result = NULL;
  CHECK(GC_pthread_join(keeper->thread, &result) == 0 && result == PTHREAD_CANCELED);
  keeper->state = ABSENT;
  Ref ref = {keeper->returned.shadow, *keeper->returned.place};
  CHECK(ref.address == ref.shadow->address);
  set_root(&keeper->returned, hold(NULL));
  attach(island, ref);
  tally("cancelled");
}

void use_keeper(Island* island) {
  Keeper* keeper = &island->keeper;
  if (keeper->state == ABSENT) return lend(island, keeper);
  if (keeper->state == WAITING && below(2)) {
    GC_do_blocking(cancel_when_stopped, keeper);
  } else {
    recall_keeper(island);
  }
}
