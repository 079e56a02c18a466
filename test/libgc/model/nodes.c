// A node's words: a vtable or null, a seal, three edges and a filling. In a plain node the edges
// come last, so that a marker must scan all of a large one.
#include <gc/gc_gcj.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>

#include "model.h"

enum { HEADER_BYTES = 16, EDGE_BYTES = EDGES * 8 };

static Shape shapes[8] = {PLAIN, PLAIN, PLAIN, LEAF, LEAF, TYPED};
static int shape_count = 6;
static GC_descr typed_descriptor;
static int procedure_kind;
static GC_word vtable[2] = {0, HEADER_BYTES + EDGE_BYTES};

static struct GC_ms_entry* mark_hidden_edges(GC_word* node, struct GC_ms_entry* top,
                                             struct GC_ms_entry* limit, GC_word unused) {
  for (GC_word* edge = node + 2; edge < node + 2 + EDGES; edge++) {
    if (*edge) top = GC_MARK_AND_PUSH(GC_REVEAL_POINTER(*edge), top, limit, (void**)edge);
  }
  return top;
}

void set_up_nodes(void) {
  const GC_word edge_words = 0b11100;
  typed_descriptor = GC_make_descriptor(&edge_words, 2 + EDGES);
  if (has_feature("vtables")) {
    GC_init_gcj_malloc(0, NULL);
    shapes[shape_count++] = WITH_VTABLE;
  }
  if (has_feature("procedures")) {
    GC_word descriptor = GC_MAKE_PROC(GC_new_proc(mark_hidden_edges), 0);
    procedure_kind = (int)GC_new_kind(GC_new_free_list(), descriptor, 0, 1);
    shapes[shape_count++] = WITH_PROCEDURE;
  }
}

static size_t random_size(void) {
  static const size_t sizes[] = {40, 40, 56, 88, 200, 1000, 1000, 3000};
  return below(64) ? sizes[below(8)] : 9000 + 8 * below(4000);
}

static char* allocate(Shape shape, size_t bytes) {
  char* node = shape == PLAIN         ? GC_malloc(bytes)
               : shape == LEAF        ? GC_malloc_atomic(bytes)
               : shape == TYPED       ? GC_malloc_explicitly_typed(bytes, typed_descriptor)
               : shape == WITH_VTABLE ? GC_gcj_malloc(bytes, vtable)
                                      : GC_generic_malloc(bytes, procedure_kind);
  CHECK(node);
  if (shape != LEAF && !filled_with(node + 8, 0, bytes - 8))
    disagree(NULL, "a new object is not zeroed");
  return node;
}

void litter(size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    size_t size = random_size();
    memset(allocate(shapes[below(shape_count)], size) + 8, 0xa5, size - 8);
    done += size;
  }
}

static uintptr_t* seal_in(const Shadow* shadow) { return (uintptr_t*)shadow->address + 1; }
static uintptr_t seal_of(const Shadow* shadow) { return ~shadow->id * 0x9e3779b97f4a7c15U; }

static uintptr_t* edges_in(const Shadow* shadow) {
  size_t offset = shadow->shape == PLAIN ? shadow->bytes - EDGE_BYTES : HEADER_BYTES;
  return (uintptr_t*)(shadow->address + offset);
}

static char* filling_in(const Shadow* shadow) {
  return shadow->address + HEADER_BYTES + (shadow->shape == PLAIN ? 0 : EDGE_BYTES);
}
static size_t filling_bytes(const Shadow* shadow) {
  return shadow->bytes - HEADER_BYTES - EDGE_BYTES;
}
static int filling_of(const Shadow* shadow) { return 1 + shadow->id % 127; }

Ref make_node(Island* island) {
  static _Atomic uintptr_t last_id;
  Shadow* shadow = malloc(sizeof *shadow);
  CHECK(shadow);
  *shadow = (Shadow){.island = island, .bytes = random_size(), .id = ++last_id};
  shadow->shape = shapes[below(shape_count)];
  Ref ref = {shadow, allocate(shadow->shape, shadow->bytes)};
  shadow->address = ref.address;
  *seal_in(shadow) = seal_of(shadow);
  memset(edges_in(shadow), 0, EDGE_BYTES);
  memset(filling_in(shadow), filling_of(shadow), filling_bytes(shadow));
  maybe_add_finalizer(ref);
  return ref;
}

Ref hold(Shadow* shadow) { return (Ref){shadow, shadow ? shadow->address : NULL}; }

char* pointer_to(const Shadow* shadow) {
  if (!shadow) return NULL;
  return shadow->address + (shadow->id % 4 ? 0 : shadow->id % shadow->bytes);
}

static uintptr_t edge_word(const Shadow* parent, const Shadow* child) {
  char* pointer = pointer_to(child);
  return child && parent->shape == WITH_PROCEDURE ? GC_HIDE_POINTER(pointer) : (uintptr_t)pointer;
}

void set_edge(Shadow* parent, int edge, Ref child) {
  edges_in(parent)[edge] = edge_word(parent, child.shadow);
  parent->edges[edge] = child.shadow;
  GC_reachable_here(child.address);
}

void check_node(const Shadow* shadow) {
  bool intact = *seal_in(shadow) == seal_of(shadow) &&
                filled_with(filling_in(shadow), filling_of(shadow), filling_bytes(shadow));
  for (int i = 0; i < EDGES; i++)
    intact &= edges_in(shadow)[i] == edge_word(shadow, shadow->edges[i]);
  if (!intact) disagree(shadow, "a live node was overwritten");
}
