// The collector's events: that they pair up, and that what their callback allocates stays alive.
#include "model.h"

// Few objects of this size fit on a free list, so the callback often needs a new list.
enum { EVENT_OBJECTS = 64, EVENT_OBJECT_BYTES = 3000 };

static _Thread_local int open_collections;
static _Atomic bool world_is_stopped;
static bool counts;
static bool allocates;
// The collector's lock guards these two.
static void* event_objects[EVENT_OBJECTS];
static size_t event_count;

static void on_event(GC_EventType event) {
  if (counts) open_collections += (event == GC_EVENT_START) - (event == GC_EVENT_END);
  if (event == GC_EVENT_MARK_START) world_is_stopped = true;
  if (event == GC_EVENT_MARK_END) world_is_stopped = false;
  if (!allocates) return;
  size_t index = event_count++ % EVENT_OBJECTS;
  event_objects[index] = memset(GC_MALLOC(EVENT_OBJECT_BYTES), (int)index + 1, EVENT_OBJECT_BYTES);
}

void set_up_events(void) {
  counts = has_feature("paired-events");
  allocates = has_feature("allocating-events");
  GC_set_on_collection_event(on_event);
}

bool is_world_stopped(void) { return world_is_stopped; }

void check_events_paired(void) {
  if (open_collections) disagree(NULL, "the program runs between GC_EVENT_START and GC_EVENT_END");
}

static void* check_objects(void* unused) {
  for (size_t i = 0; i < EVENT_OBJECTS; i++) {
    if (event_objects[i] && !filled_with(event_objects[i], (int)i + 1, EVENT_OBJECT_BYTES))
      disagree(NULL, "an object that a callback allocated was overwritten");
  }
  return NULL;
}

void check_event_objects(Island* island) { GC_call_with_alloc_lock(check_objects, NULL); }
