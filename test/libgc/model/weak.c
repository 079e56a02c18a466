// Pointers that the collector does not follow, and that are safe by a rule of the program's own.
#include <gc/gc_mark.h>

#include "model.h"

// A node cannot have been condemned while GC_gc_no is what it was when the node was last held.
void use_hidden_pointer(Island* island) {
  typeof(island->hidden[0])* entry = &island->hidden[below(HIDDEN)];
  Ref revealed = hold(entry->shadow);
  if (revealed.shadow && entry->cycle == GC_get_gc_no()) {
    attach(island, revealed);
    tally("revealed");
  }
  Ref next = below(2) ? make_node(island) : detach(island);
  entry->shadow = next.shadow;
  entry->cycle = GC_get_gc_no();
  GC_reachable_here(next.address);
}

static struct GC_ms_entry* mark_frame(GC_word* owner, struct GC_ms_entry* top,
                                      struct GC_ms_entry* limit, GC_word unused) {
  Frame* frame = (Frame*)owner[1];
  for (int i = 0; frame && i < FRAME_SLOTS; i++) {
    if (i >= frame->depth) frame->slots[i] = NULL;
    top = GC_MARK_AND_PUSH(frame->slots[i], top, limit, (void**)&frame->slots[i]);
  }
  return top;
}

void set_up_frames(Island* islands) {
  static Frame** owners[ISLANDS];
  if (!has_feature("procedures")) return;
  int kind = (int)GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(mark_frame), 0), 0, 1);
  for (int i = 0; i < ISLANDS; i++) {
    owners[i] = GC_generic_malloc(16, kind);
    owners[i][1] = &islands[i].frame;
  }
}

// A slot that comes back into use holds its old node, unless a collection has cleared it since.
void use_frame(Island* island) {
  Frame* frame = &island->frame;
  if (frame->depth == FRAME_SLOTS || below(4) == 0) {
    frame->depth = (int)below(frame->depth + 1);
    return;
  }
  int slot = frame->depth++;
  if (frame->slots[slot]) {
    attach(island, hold(frame->shadows[slot]));
  } else if (frame->shadows[slot]) {
    tally("slot cleared");
  }
  Ref ref = make_node(island);
  frame->slots[slot] = ref.address;
  frame->shadows[slot] = ref.shadow;
}
