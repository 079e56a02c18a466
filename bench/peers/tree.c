// The tree workload (src/bench/workloads/tree.ts) on the Boehm collector. trial.mjs has the
// protocol.
#define GC_THREADS
#include <gc/gc.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

typedef struct Node {
  struct Node *left, *right;
  uint32_t value, unused[3];
} Node;
_Static_assert(sizeof(Node) == 32, "a node takes 32 bytes");

enum { SUBTREE_LEVELS = 5, BUCKET_NS = 50, BUCKETS = 1 << 18, MAX_MARKS = 4096 };

static Node* top;
static void* freeNodes;
static uint32_t slots, stamp, state[4];
static int64_t markStartedNs, *marksNs;
static int marks;

static int64_t nowNs(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static uint32_t randomWord(void) {
  const uint32_t b = state[1], c = state[2], word = state[0] + b + state[3]++;
  state[0] = b ^ (b >> 9);
  state[1] = c + (c << 3);
  state[2] = ((c << 21) | (c >> 11)) + word;
  return word;
}

static void seedRandom(uint64_t seed) {
  memcpy(state, (uint32_t[]){0x2545f491, seed, seed >> 32, 1}, sizeof state);
  for (int i = 0; i < 16; i++) randomWord();
}

// Takes nodes from the collector a block at a time, which is its fastest way to allocate.
static Node* newNode(uint32_t value) {
  if (freeNodes == NULL && (freeNodes = GC_malloc_many(sizeof(Node))) == NULL) {
    fputs("out of memory\n", stderr);
    exit(1);
  }
  Node* node = freeNodes;
  freeNodes = GC_NEXT(node);
  node->left = NULL;
  node->value = value;
  return node;
}

static Node* buildFirst(uint32_t position) {
  Node* node = newNode(position);
  if (position < slots << (SUBTREE_LEVELS - 1)) {
    node->left = buildFirst(2 * position);
    node->right = buildFirst(2 * position + 1);
  }
  return node;
}

static Node* build(int levels, uint32_t value) {
  Node* node = newNode(value);
  if (levels > 1) {
    node->left = build(levels - 1, 2 * value);
    node->right = build(levels - 1, 2 * value + 1);
  }
  return node;
}

static void operation(void) {
  const uint32_t slot = slots + (uint32_t)(((uint64_t)randomWord() * slots) >> 32);
  Node* parent = top;
  for (int bit = 30 - __builtin_clz(slot); bit > 0; bit--) {
    parent = (slot >> bit) & 1 ? parent->right : parent->left;
  }
  stamp = (stamp + 1) & 0x1ffffff;
  Node* subtree = build(SUBTREE_LEVELS, stamp);
  *(slot & 1 ? &parent->right : &parent->left) = subtree;
}

static uint32_t sum(uint32_t hash, const Node* node) {
  if (node == NULL) return hash;
  hash = (((hash << 5) | (hash >> 27)) * 0x2c1b3c6d) ^ node->value;
  return sum(sum(hash, node->left), node->right);
}

static void timeMarks(GC_EventType event) {
  if (event == GC_EVENT_MARK_START) markStartedNs = nowNs();
  if (event == GC_EVENT_MARK_END && marks < MAX_MARKS) marksNs[marks++] = nowNs() - markStartedNs;
}

// Asks for huge pages, and faults the heap in before the clock starts. One object borrows the
// empty heap to learn where it is.
static void prepareHeap(void) {
  const size_t marginBytes = 1 << 20, bytes = GC_get_free_bytes() - marginBytes;
  char* all = GC_malloc_atomic_ignore_off_page(bytes);
  if (all == NULL) return;
#ifdef MADV_HUGEPAGE
  madvise(all, bytes, MADV_HUGEPAGE);
#endif
  for (size_t at = 0; at < bytes; at += 4096) all[at] = 0;
  GC_free(all);
}

static void startCollector(size_t limitBytes, const char* mode) {
  // Otherwise each object gets a byte for pointers past its end, and a node takes 48 bytes.
  GC_set_all_interior_pointers(0);
  if (strcmp(mode, "serial") == 0) GC_set_markers_count(1);
  GC_INIT();
  GC_start_mark_threads();
  // The whole heap at once, so that it is filled before each collection.
  GC_expand_hp(limitBytes - GC_get_heap_size());
  GC_set_max_heap_size(GC_get_heap_size());
  GC_set_max_retries(2);
  prepareHeap();
}

int main(int argc, char** argv) {
  if (argc != 9) return 2;
  slots = atoll(argv[1]);
  seedRandom(atoll(argv[2]));
  const int64_t warmUpOperations = atoll(argv[3]), operations = atoll(argv[4]);
  const int64_t graceNs = atoll(argv[5]), allowanceNs = atoll(argv[6]);
  startCollector(atoll(argv[7]), argv[8]);
  // From malloc, where the collector does not look for roots.
  uint32_t* counts = calloc(BUCKETS, sizeof *counts);
  marksNs = calloc(MAX_MARKS, sizeof *marksNs);

  top = buildFirst(1);
  for (int64_t i = 0; i < warmUpOperations; i++) operation();
  GC_gcollect();
  GC_set_on_collection_event(timeMarks);

  const GC_word cyclesBefore = GC_get_gc_no();
  const int64_t startedNs = nowNs();
  int64_t lastNs = startedNs, worstNs = 0, done = 0;
  for (; done < operations && lastNs - startedNs <= graceNs + done * allowanceNs; done++) {
    operation();
    const int64_t tookNs = nowNs() - lastNs;
    lastNs += tookNs;
    if (tookNs > worstNs) worstNs = tookNs;
    counts[tookNs / BUCKET_NS < BUCKETS ? tookNs / BUCKET_NS : BUCKETS - 1]++;
  }

  int64_t bucket = 0;
  for (int64_t seen = counts[0]; seen * 1000 < done * 999;) seen += counts[++bucket];
  printf("{\"operations\":%" PRId64 ",\"elapsedNs\":%" PRId64 ",\"worstNs\":%" PRId64
         ",\"p999Ns\":%" PRId64 ",\"cycles\":%lu,\"nodeBytes\":%zu,\"checksum\":%" PRIu32
         ",\"marksNs\":[",
         done, lastNs - startedNs, worstNs, bucket * BUCKET_NS,
         (unsigned long)(GC_get_gc_no() - cyclesBefore), GC_size(top), sum(0, top));
  for (int i = 0; i < marks; i++) printf("%s%" PRId64, i == 0 ? "" : ",", marksNs[i]);
  puts("]}");
  fflush(stdout);
  getchar();
  return 0;
}
