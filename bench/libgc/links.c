// A program with a weak table: 256 MiB stay live, and 40,000 links lose their targets all the time.
// It prints its longest operation, and then how long GC_gcollect takes on that heap.
#define GC_THREADS
#include <gc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { DEPTH = 23, LINKS = 40000, OPERATIONS = 12000000, COLLECTIONS = 3 };

typedef struct Node {
  struct Node *left, *right;
} Node;

static Node* volatile live;
static void* volatile garbage;

static double nowMs(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// A node takes 32 bytes, with the collector's padding.
static Node* tree(int depth) {
  if (depth == 0) return NULL;
  Node* node = GC_NEW(Node);
  node->left = tree(depth - 1);
  node->right = tree(depth - 1);
  return node;
}

int main(void) {
  GC_INIT();
  GC_start_mark_threads();
  live = tree(DEPTH);
  void** links = GC_MALLOC_ATOMIC(LINKS * sizeof *links);
  // Boehm collects rather than grow a table of dead links, so its table is grown with live ones.
  for (int i = 0; i < LINKS; i++) GC_general_register_disappearing_link(&links[i], live);
  for (int i = 0; i < LINKS; i++) {
    GC_unregister_disappearing_link(&links[i]);
    links[i] = NULL;
  }
  GC_gcollect();

  long registered = 0;
  double worstMs = 0;
  double lastMs = nowMs();
  for (long i = 0; i < OPERATIONS; i++) {
    void** link = &links[i % LINKS];
    if (*link == NULL) {
      *link = GC_MALLOC(48);
      GC_general_register_disappearing_link(link, *link);
      registered++;
    }
    garbage = GC_MALLOC(200);
    const double startMs = lastMs;
    lastMs = nowMs();
    if (lastMs - startMs > worstMs) worstMs = lastMs - startMs;
  }

  GC_gcollect();
  const double startMs = nowMs();
  for (int i = 0; i < COLLECTIONS; i++) GC_gcollect();
  printf("{\"worstMs\":%.1f,\"collectMs\":%.1f,\"clearedLinks\":%ld}\n", worstMs,
         (nowMs() - startMs) / COLLECTIONS, registered - LINKS);
  return 0;
}
