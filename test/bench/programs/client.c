// A small client of the Boehm collector. Each argument is a step, and it prints any that is not.
#include <gc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct Node {
  struct Node* next;
  long value;
};

static int events;

static void CountEvent(GC_EventType event) { events += event == GC_EVENT_START; }

static void Churn(void) {
  struct Node* kept = NULL;
  for (long i = 0; i < 3000000; i++) {
    struct Node* node = GC_MALLOC(sizeof *node);
    node->value = i;
    if (i % 8 != 0) continue;
    node->next = kept;
    kept = node;
  }
  long sum = 0;
  for (; kept != NULL; kept = kept->next) sum += kept->value;
  printf("%ld\n", sum);
}

// Memory that no cycle sees, and that has gone again by the exit.
static void Spike(void) {
  enum { kBytes = 64 << 20 };
  volatile char* bytes = malloc(kBytes);
  for (int i = 0; i < kBytes; i += 4096) bytes[i] = 1;
  free((void*)bytes);
}

static void Step(const char* step) {
  if (strcmp(step, "churn") == 0) {
    Churn();
  } else if (strcmp(step, "spike") == 0) {
    Spike();
  } else if (strcmp(step, "collect") == 0) {
    GC_gcollect();
  } else if (strcmp(step, "listen") == 0) {
    GC_set_on_collection_event(CountEvent);
  } else if (strcmp(step, "counts") == 0) {
    printf("%d heard, %lu in all\n", events, (unsigned long)GC_get_gc_no());
  } else if (strcmp(step, "echo") == 0) {
    for (int c = getchar(); c != EOF; c = getchar()) putchar(c);
  } else if (strcmp(step, "settings") == 0) {
    const char* names[] = {"GC_INITIAL_HEAP_SIZE", "GC_MARKERS", "GC_ENABLE_INCREMENTAL"};
    FILE* seen = fopen("seen", "a");
    for (int i = 0; i < 3; i++) {
      fprintf(seen, "%s%c", getenv(names[i]) ? getenv(names[i]) : "-", i < 2 ? ' ' : '\n');
    }
    fclose(seen);
  } else if (strcmp(step, "pid") == 0) {
    printf("%d\n", getpid());
  } else if (strcmp(step, "fail") == 0) {
    fputs("out of luck\n", stderr);
    exit(3);
  } else if (strcmp(step, "wait") == 0) {
    FILE* note = fopen("waiting", "w");
    fprintf(note, "%d\n", getpid());
    fclose(note);
    sleep(30);
  } else {
    puts(step);
  }
}

int main(int count, char** steps) {
  GC_INIT();
  for (int i = 1; i < count; i++) Step(steps[i]);
  return 0;
}
