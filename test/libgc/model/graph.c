// Walks of an island's graph. They follow the shadows, and check each node on the way.
#include "model.h"

static void check_reachable(const Shadow* shadow) {
  check_node(shadow);
  if (shadow->finalized_as && !shadow->resurrected)
    disagree(shadow, "a reachable node was finalized");
}

Ref pick(Island* island) {
  Shadow* shadow = island->roots[below(ROOTS)].shadow;
  for (Shadow* next = shadow; next; next = below(8) ? shadow->edges[below(EDGES)] : NULL) {
    shadow = next;
    check_reachable(shadow);
  }
  return hold(shadow);
}

// Stores the node in a random root or edge, and returns the one that was there.
static Ref exchange(Island* island, Ref ref) {
  Ref parent = below(3) ? pick(island) : hold(NULL);
  if (parent.shadow && parent.shadow->shape != LEAF) {
    int edge = (int)below(EDGES);
    Ref before = hold(parent.shadow->edges[edge]);
    set_edge(parent.shadow, edge, ref);
    return before;
  }
  Root* root = &island->roots[below(ROOTS)];
  Ref before = hold(root->shadow);
  set_root(root, ref);
  return before;
}

Ref detach(Island* island) { return exchange(island, hold(NULL)); }

void attach(Island* island, Ref ref) {
  if (!ref.shadow) return;
  check_reachable(ref.shadow);
  exchange(island, ref);
}

static void walk(Shadow* shadow, void (*visit)(Shadow*)) {
  if (!shadow || shadow->audit == shadow->island->audits) return;
  shadow->audit = shadow->island->audits;
  visit(shadow);
  for (int i = 0; i < EDGES; i++) walk(shadow->edges[i], visit);
}

static void visit_live(Shadow* shadow) { check_reachable(shadow); }
static void visit_dead(Shadow* shadow) { check_node(shadow); }

static void visit_resurrected(Shadow* shadow) {
  check_node(shadow);
  shadow->resurrected = true;
}

void audit(Island* island) {
  island->audits++;
  for (int i = 0; i < ROOTS; i++) walk(island->roots[i].shadow, visit_live);
  for (int i = 0; i < LINKS; i++) walk(island->links[i].pin.shadow, visit_live);
  for (int i = 0; i < island->frame.depth; i++) walk(island->frame.shadows[i], visit_live);
  walk(island->keeper.returned.shadow, visit_live);
}

void audit_dead(Ref ref, bool resurrect) {
  walk(ref.shadow, resurrect ? visit_resurrected : visit_dead);
  GC_reachable_here(ref.address);
}
