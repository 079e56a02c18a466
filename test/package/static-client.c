/* Keeps a list that only a global refers to. In a static link the library shares that segment. */
#include <stdio.h>

void GC_init(void);
void GC_gcollect(void);
void* GC_malloc(size_t bytes);

struct link {
  struct link* next;
  long value;
};

static struct link* volatile list;

__attribute__((noinline)) static void grow(long value) {
  struct link* link = GC_malloc(sizeof *link);
  *link = (struct link){list, value};
  list = link;
}

/* Overwrites what earlier calls have left on the stack. */
__attribute__((noinline)) static void scrub(void) {
  volatile char bytes[16384];
  for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = 0;
}

int main(void) {
  GC_init();
  for (long value = 1; value <= 1000; value++) grow(value);
  scrub();
  GC_gcollect();
  for (int i = 0; i < 200000; i++) GC_malloc(sizeof *list);
  long sum = 0;
  for (struct link* link = list; link != NULL; link = link->next) sum += link->value;
  printf("%ld\n", sum);
  return 0;
}
