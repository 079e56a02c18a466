// The tables in which the islands' roots lie, one for each way to give a root.
#include <gc/gc_mark.h>
#include <sys/mman.h>

#include "model.h"

// The roots are spread over a table's words. A mapped table has many more words after those, since
// a capture copies a range of up to 1 MiB and leaves only a larger one for the clone to read.
enum { TABLE_WORDS = 1 << 13, MAPPED_WORDS = 9 << 14, MAPPED_BYTES = MAPPED_WORDS * 8 };

static char* in_data[TABLE_WORDS];
static char* pins[ISLANDS][LINKS];
static void* boxes[ISLANDS][LINKS];
static char* returned[ISLANDS];

static char** pushed;
static GC_push_other_roots_proc push_earlier_roots;

static void push_table(void) {
  if (push_earlier_roots) push_earlier_roots();
  GC_push_all(pushed, pushed + MAPPED_WORDS);
}

static char** map_table(int sharing, int advice) {
  char** table = mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  CHECK(table != MAP_FAILED);
  CHECK(madvise(table, MAPPED_BYTES, advice) == 0 || has_feature("inherited-refusals"));
  return table;
}

static char** add_table(int sharing, int advice) {
  char** table = map_table(sharing, advice);
  GC_add_roots(table, table + MAPPED_WORDS);
  return table;
}

void set_up_roots(Island* islands) {
  pushed = map_table(MAP_PRIVATE, MADV_NORMAL);
  push_earlier_roots = GC_get_push_other_roots();
  GC_set_push_other_roots(push_table);
  char** tables[7] = {in_data, pushed, GC_malloc_uncollectable(sizeof in_data),
                      add_table(MAP_PRIVATE, MADV_NORMAL)};
  int count = 4;
  if (has_feature("wiped-roots")) tables[count++] = add_table(MAP_PRIVATE, MADV_WIPEONFORK);
  if (has_feature("uninherited-roots")) tables[count++] = add_table(MAP_PRIVATE, MADV_DONTFORK);
  if (has_feature("shared-roots")) tables[count++] = add_table(MAP_SHARED, MADV_NORMAL);

  for (int i = 0; i < ISLANDS; i++) {
    for (int j = 0; j < ROOTS; j++) {
      size_t word = (j * ISLANDS + i) * (TABLE_WORDS / (ROOTS * ISLANDS));
      islands[i].roots[j].place = &tables[j % count][word];
    }
    for (int j = 0; j < LINKS; j++) {
      islands[i].links[j].pin.place = &pins[i][j];
      islands[i].links[j].box = &boxes[i][j];
    }
    islands[i].keeper.returned.place = &returned[i];
  }
}

void set_root(Root* root, Ref ref) {
  *root->place = pointer_to(ref.shadow);
  root->shadow = ref.shadow;
  GC_reachable_here(ref.address);
}
