#include "check.h"

#include <dlfcn.h>
#include <gc/gc_mark.h>
#include <glob.h>
#include <unistd.h>

static struct {
  const char* name;
  void (*run)(void);
  bool initialize;
} tests[32];
static int test_count;

_Atomic int deaths;

void add_test(const char* name, void (*run)(void), bool initialize) {
  CHECK(test_count < 32);
  tests[test_count].name = name;
  tests[test_count].run = run;
  tests[test_count++].initialize = initialize;
}

void fail(const char* file, int line, const char* condition) {
  fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
  _exit(1);
}

static uintptr_t seal_of(uintptr_t id) { return ~id * 0x9e3779b97f4a7c15U; }

static Canary* sealed(uintptr_t id, Canary* child) {
  Canary* made = GC_MALLOC(sizeof(Canary));
  CHECK(made && filled_with(made, 0, sizeof(Canary)));
  *made = (Canary){child, id, seal_of(id)};
  return made;
}

Canary* canary(uintptr_t id) { return sealed(id, sealed(~id, NULL)); }

bool intact(const Canary* canary, uintptr_t id) {
  if (!canary || canary->id != id || canary->seal != seal_of(id)) return false;
  const Canary* child = canary->child;
  return child && !child->child && child->id == ~id && child->seal == seal_of(~id);
}

void count_death(void* object, void* counter) { ++*(_Atomic int*)counter; }

Canary* mortal(uintptr_t id) {
  Canary* made = canary(id);
  GC_REGISTER_FINALIZER(made, count_death, (void*)&deaths, NULL, NULL);
  return made;
}

void fill_with_mortals(Canary** slots) {
  for (int i = 0; i < COUNT; i++) slots[i] = mortal(i);
}

bool all_intact(Canary* const* slots) {
  for (int i = 0; i < COUNT; i++) {
    if (!intact(slots[i], i)) return false;
  }
  return true;
}

void check_strong(Canary** slots) {
  fill_with_mortals(slots);
  run_cycles(3);
  CHECK(deaths == 0 && all_intact(slots));
  memset(slots, 0, COUNT * sizeof *slots);
  EVENTUALLY(deaths >= MOST);
  GC_reachable_here(slots);
}

void check_not_scanned(Canary** slots) {
  fill_with_mortals(slots);
  EVENTUALLY(deaths >= MOST);
  GC_reachable_here(slots);
}

static struct GC_ms_entry* mark_outside_slots(GC_word* object, struct GC_ms_entry* top,
                                              struct GC_ms_entry* limit, GC_word unused) {
  void** slots = (void**)object[1];
  for (int i = 0; slots && i < COUNT; i++) top = GC_MARK_AND_PUSH(slots[i], top, limit, &slots[i]);
  return top;
}

Canary*** outside_slots(void) {
  GC_word descriptor = GC_MAKE_PROC(GC_new_proc(mark_outside_slots), 0);
  Canary*** owner = GC_generic_malloc(32, (int)GC_new_kind(GC_new_free_list(), descriptor, 0, 1));
  owner[1] = calloc(COUNT, sizeof(void*));
  return owner;
}

bool filled_with(const void* start, int byte, size_t size) {
  const unsigned char* bytes = start;
  return size == 0 || (bytes[0] == (unsigned char)byte && !memcmp(bytes, bytes + 1, size - 1));
}

void churn(size_t bytes) {
  static const size_t sizes[] = {sizeof(Canary), 8, sizeof(Canary), 56, 200, 1000, 9000};
  for (size_t done = 0, i = 0; done < bytes; i++) {
    size_t size = sizes[i % 7];
    void* garbage = i % 3 ? GC_MALLOC(size) : GC_MALLOC_ATOMIC(size);
    CHECK(garbage);
    memset(garbage, 0xa5, size);
    done += size;
  }
}

// Writes over pointers that finished calls have left below the stack pointer.
static void wipe_stack(void) {
  char area[8192];
  explicit_bzero(area, sizeof area);
}

void run_cycles(int count) {
  wipe_stack();
  for (GC_word end = GC_get_gc_no() + count; GC_get_gc_no() < end;) churn(32768);
}

static bool read_status(pid_t pid, char name[16], char* state) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  FILE* file = fopen(path, "r");
  if (!file) return false;
  bool found = fscanf(file, "%*d (%15[^)]) %c", name, state) == 2;
  fclose(file);
  return found;
}

bool is_running(pid_t pid) {
  char name[16], state;
  return read_status(pid, name, &state) && state != 'Z' && state != 'X';
}

static bool is_clone(pid_t pid) {
  char name[16], state;
  return read_status(pid, name, &state) && !strcmp(name, "forkmark-clone") && is_running(pid);
}

enum { MAX_CHILDREN = 16 };

static int list_children(pid_t pids[MAX_CHILDREN]) {
  glob_t lists;
  CHECK(glob("/proc/self/task/*/children", 0, NULL, &lists) == 0);
  int count = 0;
  for (size_t i = 0; i < lists.gl_pathc; i++) {
    FILE* file = fopen(lists.gl_pathv[i], "r");
    if (!file) continue;  // The thread has ended.
    while (count < MAX_CHILDREN && fscanf(file, "%d", &pids[count]) == 1) count++;
    fclose(file);
  }
  globfree(&lists);
  return count;
}

pid_t find_clone(void) {
  pid_t children[MAX_CHILDREN];
  for (int i = list_children(children); i-- > 0;) {
    if (is_clone(children[i])) return children[i];
  }
  return 0;
}

pid_t enter_mark(void) {
  wipe_stack();
  if (!getenv("CLONES_ARE_HELD")) {
    churn(1024);
    return 0;
  }
  pid_t before[MAX_CHILDREN], now[MAX_CHILDREN];
  int known = list_children(before);
  for (GC_word end = GC_get_gc_no() + 100; GC_get_gc_no() < end;) {
    churn(32768);
    for (int i = list_children(now); i-- > 0;) {
      bool fresh = true;
      for (int j = 0; j < known; j++) fresh &= now[i] != before[j];
      if (fresh && is_clone(now[i])) return now[i];
    }
  }
  fail(__FILE__, __LINE__, "a clone is seen within 100 cycles");
}

int main(int argc, char** argv) {
  Dl_info library;
  CHECK(argc == 2 && dladdr(dlsym(RTLD_NEXT, "GC_malloc"), &library));
  printf("%s\n", library.dli_fname);
  fflush(stdout);
  for (int i = 0; i < test_count; i++) {
    if (strcmp(tests[i].name, argv[1]) != 0) continue;
    if (tests[i].initialize) GC_INIT();
    tests[i].run();
    puts("passed");
    return 0;
  }
  fail(__FILE__, __LINE__, "the argument names a test");
}
