// The model test of libgc.so.1. Threads build and change graphs in the heap. Each node has a
// *shadow* in memory from malloc, which no collector scans, and must always agree with it.
//
// An *island* is one graph with its roots and its lock. A thread takes any island for a few steps,
// so nodes pass from thread to thread. The seed fixes each thread's choices, but not their order.
// run.mjs lists the features, each of which adds some steps.
#pragma once

#include "check.h"

#include <pthread.h>

enum { ISLANDS = 4, EDGES = 3, ROOTS = 112, LINKS = 32, HIDDEN = 8, FRAME_SLOTS = 8 };

// How a node is allocated, and so how its edges are found.
typedef enum { PLAIN, LEAF, TYPED, WITH_VTABLE, WITH_PROCEDURE } Shape;

typedef struct Shadow {
  struct Island* island;
  char* address;
  size_t bytes;
  uintptr_t id;
  Shape shape;
  struct Shadow* edges[EDGES];
  // The last audit that reached the node.
  unsigned audit;
  enum { NO_FINALIZER, UNORDERED, ORDERED } finalizer;
  // 1 if its finalizer was the first to run, and so on. 0 if it has not run.
  _Atomic unsigned long finalized_as;
  // The node came back from where its finalizer may rightly have been queued.
  bool resurrected;
} Shadow;

// A node in hand. `address` is what keeps it alive, from the thread's stack.
typedef struct {
  Shadow* shadow;
  char* address;
} Ref;

// A word that the collector scans, and the node that the word must hold.
typedef struct {
  char** place;
  Shadow* shadow;
} Root;

typedef struct {
  // Null if the link is not in use.
  void** place;
  Shadow* target;
  bool is_long;
  // Nothing else in the model refers to the target, so it may be given to GC_free.
  bool owns_target;
  // GC_gc_no when the link was last seen to be set.
  GC_word seen_in_cycle;
  // Holds the target for a time, in which the link must stay set.
  Root pin;
  // Holds the object in which the link lies, if it lies in one.
  void** box;
} Link;

// A virtual machine's stack, as in Guile. Its mark procedure marks the slots under `depth` and
// clears the others.
typedef struct {
  _Atomic int depth;
  char* slots[FRAME_SLOTS];
  Shadow* shadows[FRAME_SLOTS];
} Frame;

// A thread whose stack is the only root of one node, until it is cancelled.
typedef struct {
  enum { ABSENT, WAITING, CANCELLED } state;
  pthread_t thread;
  // Where the thread's clean-up handler puts the node.
  Root returned;
} Keeper;

typedef struct Island {
  int index;
  pthread_mutex_t lock;
  unsigned audits;
  Root roots[ROOTS];
  Link links[LINKS];
  struct {
    Shadow* shadow;
    GC_word cycle;
  } hidden[HIDDEN];
  Frame frame;
  Keeper keeper;
} Island;

// main.c
bool has_feature(const char* name);
// A random number under `limit`, from the calling thread's own sequence.
size_t below(size_t limit);
// Counts something that the run has reached. run.mjs demands each that its features promise.
void tally(const char* name);
_Noreturn void disagree(const Shadow* shadow, const char* how);

// nodes.c
void set_up_nodes(void);
Ref make_node(Island* island);
Ref hold(Shadow* shadow);
// The pointer that roots and edges hold, which for some nodes is an interior one.
char* pointer_to(const Shadow* shadow);
void set_edge(Shadow* parent, int edge, Ref child);
void check_node(const Shadow* shadow);
// Allocates garbage of the nodes' own shapes and sizes, which overwrites any that was freed.
void litter(size_t bytes);

// roots.c
void set_up_roots(Island* islands);
void set_root(Root* root, Ref ref);

// graph.c
// A random reachable node, or none.
Ref pick(Island* island);
// Takes the node out of a random root or edge.
Ref detach(Island* island);
// Stores the node in a random root or edge.
void attach(Island* island, Ref ref);
// Checks every reachable node.
void audit(Island* island);
// Straight after an audit, checks what an unreachable node leads to, and may make it reachable.
void audit_dead(Ref ref, bool resurrect);

// finalizers.c
void set_up_finalizers(void);
void maybe_add_finalizer(Ref ref);
void remove_finalizer(Ref ref);

// weak.c
void set_up_frames(Island* islands);

// events.c
void set_up_events(void);
void check_events_paired(void);
bool is_world_stopped(void);

// threads.c
void recall_keeper(Island* island);

// refusals.c
void refuse_some_calls(void);

// Steps, besides those of main.c. The caller holds the island's lock.
void visit_graves(Island* island);
void use_link(Island* island);
void use_hidden_pointer(Island* island);
void use_frame(Island* island);
void use_keeper(Island* island);
void block_with_node(Island* island);
void check_event_objects(Island* island);
void kill_clone(Island* island);
