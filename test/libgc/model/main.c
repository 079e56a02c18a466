// The threads, their choice of steps, and the checks that end a run. See model.h.
#include <unistd.h>

#include "model.h"

enum { THREADS = 4, STEPS_PER_VISIT = 8, MOST_TALLIES = 16 };
// The live nodes take a few MiB, so a heap of this size is one that is no longer collected.
static const size_t STALLED_BYTES = (size_t)512 * MiB;

static Island* islands;
static uint64_t seed;
static size_t steps_per_thread;
static size_t litter_bytes;
static _Thread_local uint64_t random_state;
static _Thread_local bool is_disabling;

static const char* variable(const char* name) {
  const char* value = getenv(name);
  if (!value) fail(__FILE__, __LINE__, name);
  return value;
}

bool has_feature(const char* name) {
  char word[64];
  snprintf(word, sizeof word, ",%s,", name);
  return strstr(variable("MODEL_FEATURES"), word);
}

// SplitMix64.
size_t below(size_t limit) {
  uint64_t bits = random_state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return (bits ^ bits >> 31) % limit;
}

static pthread_mutex_t tallies_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  const char* name;
  size_t count;
} tallies[MOST_TALLIES];

void tally(const char* name) {
  pthread_mutex_lock(&tallies_lock);
  int i = 0;
  while (tallies[i].name && strcmp(tallies[i].name, name) != 0) CHECK(++i < MOST_TALLIES);
  tallies[i].name = name;
  tallies[i].count++;
  pthread_mutex_unlock(&tallies_lock);
}

void disagree(const Shadow* shadow, const char* how) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
  fprintf(stderr, "The model disagrees: %s.\nIn cycle %lu", how, GC_get_gc_no());
  if (shadow) {
    fprintf(stderr, ", node %lu of shape %d and %zu bytes at %p", shadow->id, shadow->shape,
            shadow->bytes, shadow->address);
  }
  fputs("\n", stderr);
  _exit(1);
}

static void make_garbage(void) {
  // The heap would grow for as long as the thread that has disabled collection is off its core.
  if (GC_is_disabled() && !is_disabling) {
    usleep(100);
    return;
  }
  litter(litter_bytes);
  if (GC_get_heap_size() > STALLED_BYTES) disagree(NULL, "collection has stopped");
}

static void add_node(Island* island) { attach(island, make_node(island)); }
static void share_node(Island* island) { attach(island, pick(island)); }
static void drop_node(Island* island) { detach(island); }
static void move_node(Island* island) { attach(island, detach(island)); }
static void collect(Island* island) { GC_gcollect(); }
static void collect_a_little(Island* island) { GC_collect_a_little(); }

static void carry_node(Island* island) {
  Ref ref = detach(island);
  make_garbage();
  attach(island, ref);
}

// Without this, one stray pointer or cycle of finalizers could keep all later nodes alive.
static void drop_all(Island* island) {
  for (int i = 0; i < ROOTS; i++) set_root(&island->roots[i], hold(NULL));
}

static void step(Island* island);

static void step_while_disabled(Island* island) {
  if (is_disabling) return;
  is_disabling = true;
  GC_disable();
  GC_word cycle = GC_get_gc_no();
  for (int i = 0; i < STEPS_PER_VISIT; i++) step(island);
  if (GC_get_gc_no() != cycle) disagree(NULL, "GC_gc_no moved while collection was disabled");
  GC_enable();
  is_disabling = false;
  tally("disabled");
}

static struct {
  void (*run)(Island*);
  size_t weight;
  const char* feature;
} steps[] = {
    {add_node, 2500},
    {share_node, 400},
    {drop_node, 200},
    {move_node, 1200},
    {carry_node, 400},
    {audit, 100},
    {block_with_node, 20},
    {collect_a_little, 10},
    {drop_all, 2},
    {collect, 2},
    {visit_graves, 100, "finalizers"},
    {use_link, 1500, "links"},
    {use_hidden_pointer, 800, "hidden-pointers"},
    {use_frame, 500, "procedures"},
    {use_keeper, 60, "cancellation"},
    {check_event_objects, 100, "allocating-events"},
    {step_while_disabled, 20, "disabling"},
    {kill_clone, 10, "kills"},
};
static size_t total_weight;

static void step(Island* island) {
  size_t i = 0;
  for (size_t choice = below(total_weight); choice >= steps[i].weight;) choice -= steps[i++].weight;
  steps[i].run(island);
  make_garbage();
  check_events_paired();
}

static void* work(void* index) {
  random_state = seed * (THREADS + 1) + (uintptr_t)index + 1;
  size_t visits = steps_per_thread / STEPS_PER_VISIT;
  size_t refusal_visit = index == 0 && has_feature("refusals") ? below(visits) : visits;
  for (size_t visit = 0; visit < visits; visit++) {
    if (visit == refusal_visit) {
      refuse_some_calls();
      tally("refused");
    }
    Island* island = &islands[below(ISLANDS)];
    pthread_mutex_lock(&island->lock);
    for (int i = 0; i < STEPS_PER_VISIT; i++) step(island);
    pthread_mutex_unlock(&island->lock);
  }
  return NULL;
}

// After all that has happened, allocation alone must still clear links and run finalizers.
static void check_still_collecting(void) {
  GC_set_finalize_on_demand(0);
  if (GC_is_disabled()) disagree(NULL, "collection was left disabled");
  Canary** links = calloc(COUNT, sizeof *links);
  for (int i = 0; i < COUNT; i++) {
    Canary* target = mortal(i);
    links[i] = target;
    GC_general_register_disappearing_link((void**)&links[i], target);
  }
  for (GC_word end = GC_get_gc_no() + 100; deaths < MOST; make_garbage()) {
    if (GC_get_gc_no() > end) disagree(NULL, "dead objects are not finalized");
  }
  int cleared = 0;
  for (int i = 0; i < COUNT; i++) cleared += !links[i];
  if (cleared < MOST) disagree(NULL, "a finalizer ran before its object's link was cleared");
}

static void run_threads(void) {
  pthread_t threads[THREADS];
  for (uintptr_t i = 0; i < THREADS; i++)
    CHECK(GC_pthread_create(&threads[i], NULL, work, (void*)i) == 0);
  for (int i = 0; i < THREADS; i++) CHECK(GC_pthread_join(threads[i], NULL) == 0);
  for (int i = 0; i < ISLANDS; i++) recall_keeper(&islands[i]);
  check_still_collecting();
  for (int i = 0; i < ISLANDS; i++) audit(&islands[i]);
  for (int i = 0; tallies[i].name; i++) printf("%s: %zu\n", tallies[i].name, tallies[i].count);
}

static void* run_threads_and_exit(void* unused) {
  run_threads();
  puts("passed");
  exit(0);
}

// The library gives up clones under a filter that the program adds, but not under one that it
// inherits. So the program adds the filter and then starts again.
__attribute__((constructor)) static void inherit_refusals(int argc, char** argv) {
  random_state = seed = strtoull(variable("MODEL_SEED"), NULL, 10);
  if (!has_feature("inherited-refusals") || getenv("MODEL_IS_FILTERED")) return;
  refuse_some_calls();
  CHECK(setenv("MODEL_IS_FILTERED", "1", 1) == 0 && execv(argv[0], argv) == 0);
}

SCENE(model) {
  steps_per_thread = strtoull(variable("MODEL_STEPS"), NULL, 10) / THREADS;
  litter_bytes = strtoull(variable("MODEL_LITTER_BYTES"), NULL, 10);
  for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
    if (steps[i].feature && !has_feature(steps[i].feature)) steps[i].weight = 0;
    total_weight += steps[i].weight;
  }
  // Boehm warns of every cycle of ordered finalizers.
  GC_set_warn_proc(GC_ignore_warn_proc);
  islands = calloc(ISLANDS, sizeof *islands);
  for (int i = 0; i < ISLANDS; i++)
    islands[i] = (Island){.index = i, .lock = PTHREAD_MUTEX_INITIALIZER};
  set_up_nodes();
  set_up_roots(islands);
  set_up_frames(islands);
  set_up_finalizers();
  set_up_events();
  if (!has_feature("main-thread-exit")) return run_threads();
  // Much of /proc/self is empty once the main thread has exited.
  pthread_t heir;
  CHECK(GC_pthread_create(&heir, NULL, run_threads_and_exit, NULL) == 0);
  GC_unregister_my_thread();
  pthread_exit(NULL);
}
