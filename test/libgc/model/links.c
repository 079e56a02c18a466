// Short and long links, in memory from malloc and in boxes that are dropped, freed and used again.
#include <gc/gc_mark.h>

#include "model.h"

// Few boxes fit on a free list, so a slot is soon used again. Boehm still counts one as small.
enum { BOX_BYTES = 2000 };

static int box_kind;
static pthread_once_t box_kind_made = PTHREAD_ONCE_INIT;

static void make_box_kind(void) { box_kind = (int)GC_new_kind(GC_new_free_list(), 0, 0, 0); }

// A short link is a box's second word, and a long one its third. The first is a free list's.
static void** make_place(Link* link) {
  if (below(4) == 0) return calloc(1, sizeof(void*));
  pthread_once(&box_kind_made, make_box_kind);
  *link->box = GC_generic_malloc(BOX_BYTES, box_kind);
  CHECK(*link->box);
  return (void**)*link->box + 1 + link->is_long;
}

static void make_link(Island* island, Link* link) {
  link->is_long = has_feature("long-links") && below(3) == 0;
  link->owns_target = has_feature("frees") && !link->is_long && below(3) == 0;
  Ref target = link->owns_target || below(2) ? make_node(island) : pick(island);
  if (!target.shadow) return;
  link->target = target.shadow;
  link->place = make_place(link);
  // The link is set after it is registered, which replaces what a freed box may have left there.
  (link->is_long ? GC_register_long_link : GC_general_register_disappearing_link)(link->place,
                                                                                  target.address);
  *link->place = target.address;
  link->seen_in_cycle = GC_get_gc_no();
  if (below(4) == 0) set_root(&link->pin, target);
  GC_reachable_here(target.address);
}

// Under the collector's lock, since Boehm clears links while other threads run.
static void* read_link(void* data) {
  Link* link = data;
  void* address = *link->place;
  if (address && address != link->target->address) disagree(link->target, "a link was overwritten");
  if (!address && link->pin.shadow) disagree(link->target, "a link to a live node was cleared");
  if (!address && link->seen_in_cycle == GC_get_gc_no())
    disagree(link->target, "a link was cleared, and GC_gc_no did not move");
  link->seen_in_cycle = GC_get_gc_no();
  return address;
}

static void unregister(const Link* link, bool is_set) {
  int (*call)(void**) = link->is_long ? GC_unregister_long_link : GC_unregister_disappearing_link;
  int was_registered = call(link->place);
  if (is_set && !was_registered) disagree(link->target, "a link is set and not registered");
}

// A box may go with its link still registered. Boehm is right then, as long as the slot is only
// ever used for another box.
static void retire(Island* island, Link* link, Ref target) {
  if (!*link->box || link->owns_target || below(2)) unregister(link, target.address);
  if (!*link->box) {
    free(link->place);
  } else if (has_feature("frees") && below(2)) {
    GC_free(*link->box);
  }
  *link->box = link->place = NULL;
  set_root(&link->pin, hold(NULL));
  if (!link->owns_target || !target.address) return;
  remove_finalizer(target);
  GC_free(target.address);
  tally("freed");
  attach(island, make_node(island));
}

void use_link(Island* island) {
  Link* link = &island->links[below(LINKS)];
  if (!link->place) return make_link(island, link);
  Ref target = {link->target, GC_call_with_alloc_lock(read_link, link)};
  if (!target.address) {
    tally(link->is_long ? "long link cleared" : "short link cleared");
    return retire(island, link, target);
  }
  check_node(target.shadow);
  if (below(4) == 0) return retire(island, link, target);
  if (link->pin.shadow) return set_root(&link->pin, hold(NULL));
  if (link->is_long) {
    audit(island);
    audit_dead(target, true);
  }
  if (link->owns_target || below(2)) {
    set_root(&link->pin, target);
  } else {
    attach(island, target);
  }
  tally("link followed");
}
