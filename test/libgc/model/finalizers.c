// A finalizer runs inside any thread's allocation, so it takes no island's lock. It puts its node
// in a *grave*, which it allocates, and a later step judges the node.
#include <stdatomic.h>

#include "model.h"

typedef struct Grave {
  struct Grave* next;
  Ref ref;
} Grave;

static Grave* _Atomic graves[ISLANDS];
static bool adds_finalizers;
// A finalized node with a vtable or a mark procedure makes the next cycles mark in place.
static bool finalizes_opaque_nodes;

static void bury(void* node, void* data) {
  static _Atomic unsigned long count;
  Shadow* shadow = data;
  if (node != shadow->address || shadow->finalizer == NO_FINALIZER)
    disagree(shadow, "a finalizer ran that was not registered");
  if (atomic_exchange(&shadow->finalized_as, ++count)) disagree(shadow, "a finalizer ran twice");
  Grave* grave = GC_NEW(Grave);
  CHECK(grave);
  grave->ref = (Ref){shadow, node};
  Grave* _Atomic* first = &graves[shadow->island->index];
  while (!atomic_compare_exchange_weak(first, &grave->next, grave)) continue;
  tally("finalized");
}

static void allocate_in_notifier(void) { litter(1); }

void set_up_finalizers(void) {
  adds_finalizers = has_feature("finalizers");
  finalizes_opaque_nodes = has_feature("opaque-finalizers");
  GC_set_java_finalization(1);
  GC_set_finalize_on_demand(has_feature("finalizers-on-demand"));
  GC_set_finalizer_notifier(allocate_in_notifier);
}

void maybe_add_finalizer(Ref ref) {
  if (!adds_finalizers || below(4)) return;
  if (ref.shadow->shape >= WITH_VTABLE && !finalizes_opaque_nodes) return;
  ref.shadow->finalizer = below(4) ? UNORDERED : ORDERED;
  (ref.shadow->finalizer == ORDERED ? GC_register_finalizer : GC_register_finalizer_no_order)(
      ref.address, bury, ref.shadow, NULL, NULL);
}

void remove_finalizer(Ref ref) {
  void* data = NULL;
  GC_register_finalizer(ref.address, NULL, NULL, NULL, &data);
  if (data != (ref.shadow->finalizer == NO_FINALIZER ? NULL : ref.shadow))
    disagree(ref.shadow, "a reachable node's finalizer is not the one that was registered");
  ref.shadow->finalizer = NO_FINALIZER;
}

static void check_order(const Shadow* parent) {
  if (parent->finalizer != ORDERED || parent->resurrected) return;
  for (int i = 0; i < EDGES; i++) {
    const Shadow* child = parent->edges[i];
    if (!child || child->resurrected || !child->finalized_as) continue;
    if (child->finalized_as < parent->finalized_as)
      disagree(child, "a node was finalized before one that points to it");
  }
}

void visit_graves(Island* island) {
  // A program that makes this call gets a remark in every cycle, so not every run should.
  if (GC_get_finalize_on_demand()) GC_invoke_finalizers();
  Grave* first = atomic_exchange(&graves[island->index], NULL);
  if (!first) return;
  for (Grave* grave = first; grave; grave = grave->next) check_order(grave->ref.shadow);
  audit(island);
  // The first walk alone may resurrect, since a later one stops at nodes that are already seen.
  for (Grave* grave = first; grave; grave = grave->next) audit_dead(grave->ref, grave == first);
  attach(island, first->ref);
  tally("resurrected");
}
