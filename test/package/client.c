/* A client of libgc.so.1 that needs no header: it keeps a list alive amid garbage, on two threads.
 */
#include <pthread.h>
#include <stdio.h>

void GC_init(void);
unsigned long GC_get_gc_no(void);
void* GC_malloc(size_t bytes);
int GC_pthread_create(pthread_t* id, const pthread_attr_t* how, void* (*body)(void*), void* given);
int GC_pthread_join(pthread_t id, void** result);

struct link {
  struct link* next;
  long value;
};

static void* sum_a_list(void* result) {
  struct link* list = NULL;
  for (long value = 1; value <= 50000; value++) {
    struct link* link = GC_malloc(sizeof *link);
    *link = (struct link){list, value};
    list = link;
    GC_malloc(100);
  }
  for (const unsigned long seen = GC_get_gc_no(); GC_get_gc_no() < seen + 3;) GC_malloc(100);
  for (; list != NULL; list = list->next) *(long*)result += list->value;
  return NULL;
}

/* This unwinds through the library's own frames. */
static void* sum_and_exit(void* result) { pthread_exit(sum_a_list(result)); }

int main(void) {
  long sums[2] = {0, 0};
  pthread_t other;
  GC_init();
  if (GC_pthread_create(&other, NULL, sum_and_exit, &sums[1]) != 0) return 1;
  sum_a_list(&sums[0]);
  GC_pthread_join(other, NULL);
  printf("%ld\n", sums[0] + sums[1]);
  return 0;
}
