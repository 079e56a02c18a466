#include "check.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

// <gc/gc.h> declares GC_pthread_create and the like. Without its redirects, the plain names make
// threads that the collector knows nothing of.

enum { THREADS = 4 };

static sem_t ready, resume;

// The collector's signals interrupt a wait.
static void await(sem_t* semaphore) {
  while (sem_wait(semaphore) != 0) continue;
}

__attribute__((constructor)) static void make_semaphores(void) {
  sem_init(&ready, 0, 0);
  sem_init(&resume, 0, 0);
}

static pthread_t start(void* (*run)(void*), void* argument) {
  pthread_t thread;
  CHECK(GC_pthread_create(&thread, NULL, run, argument) == 0);
  return thread;
}

static void* join(pthread_t thread) {
  void* result;
  CHECK(GC_pthread_join(thread, &result) == 0);
  return result;
}

static void* replace_canaries(void* unused) {
  Canary* own[COUNT];
  for (int i = 0; i < COUNT; i++) own[i] = canary(i);
  for (GC_word end = GC_get_gc_no() + 6; GC_get_gc_no() < end;) {
    for (int i = 0; i < COUNT; i += 3) own[i] = canary(i);
    churn(32768);
    CHECK(all_intact(own));
  }
  return NULL;
}

TEST(lets_threads_allocate_at_once) {
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) threads[i] = start(replace_canaries, NULL);
  replace_canaries(NULL);
  for (int i = 0; i < THREADS; i++) join(threads[i]);
}

static Canary* _Atomic exchange[COUNT];

static void* trade_canaries(void* unused) {
  for (GC_word end = GC_get_gc_no() + 6; GC_get_gc_no() < end;) {
    for (int i = 0; i < COUNT; i++) {
      Canary* taken = __atomic_exchange_n((Canary**)&exchange[i], canary(i), __ATOMIC_ACQ_REL);
      if (i % 20 == 0) churn(8192);
      CHECK(!taken || intact(taken, i));
      if (taken && i % 4 == 0) GC_FREE(taken);
    }
  }
  return NULL;
}

TEST(lets_threads_trade_and_free_each_others_objects) {
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) threads[i] = start(trade_canaries, NULL);
  for (int i = 0; i < THREADS; i++) join(threads[i]);
}

static void* sleep_until_resumed(void* unused) {
  sem_post(&ready);
  await(&resume);
  return NULL;
}

static void* hold_while_asleep(void* blocking) {
  Canary* own[COUNT];
  fill_with_mortals(own);
  blocking ? GC_do_blocking(sleep_until_resumed, NULL) : sleep_until_resumed(NULL);
  CHECK(all_intact(own));
  return NULL;
}

static void collect_while_it_sleeps(void) {
  await(&ready);
  run_cycles(3);
  CHECK(deaths == 0);
  sem_post(&resume);
}

TEST(scans_a_sleeping_thread_until_it_ends) {
  pthread_t thread = start(hold_while_asleep, NULL);
  collect_while_it_sleeps();
  join(thread);
  EVENTUALLY(deaths >= MOST);
}

TEST(scans_a_thread_in_a_blocking_call) {
  pthread_t thread = start(hold_while_asleep, "blocking");
  collect_while_it_sleeps();
  join(thread);
}

static void* sleep_undisturbed(void* unused) {
  sem_post(&ready);
  CHECK(sem_wait(&resume) == 0);
  return GC_call_with_gc_active(replace_canaries, NULL);
}

static void* block(void* unused) { return GC_do_blocking(sleep_undisturbed, NULL); }

TEST(sends_no_signal_into_a_blocking_call_and_can_be_called_from_it) {
  pthread_t thread = start(block, NULL);
  collect_while_it_sleeps();
  join(thread);
}

static void* register_and_hold(void* unused) {
  struct GC_stack_base base;
  CHECK(!GC_thread_is_registered() && GC_get_stack_base(&base) == GC_SUCCESS);
  CHECK(GC_register_my_thread(&base) == GC_SUCCESS && GC_thread_is_registered());
  CHECK(GC_register_my_thread(&base) == GC_DUPLICATE);
  hold_while_asleep(NULL);
  replace_canaries(NULL);
  CHECK(GC_unregister_my_thread() == GC_SUCCESS);
  return NULL;
}

TEST(scans_a_thread_that_registers_itself) {
  GC_allow_register_threads();
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, register_and_hold, NULL) == 0);
  collect_while_it_sleeps();
  CHECK(pthread_join(thread, NULL) == 0);
  EVENTUALLY(deaths >= MOST);
}

static _Atomic bool stop_spinning;

static void* spin(void* unused) {
  register Canary *a = mortal(1), *b = mortal(2), *c = mortal(3);
  sem_post(&ready);
  while (!stop_spinning) __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c));
  CHECK(intact(a, 1) && intact(b, 2) && intact(c, 3));
  return NULL;
}

TEST(scans_the_registers_of_a_thread_that_never_calls_it) {
  pthread_t thread = start(spin, NULL);
  collect_while_it_sleeps();
  stop_spinning = true;
  join(thread);
}

static void* answer(void* question) {
  uintptr_t id = ((Canary*)question)->id;
  CHECK(intact(question, id));
  sem_post(&ready);
  // Boehm keeps only a result that is returned.
  if (id % 2) GC_pthread_exit(NULL);
  return mortal(id);
}

TEST(keeps_the_result_of_a_thread_until_it_is_joined) {
  pthread_t threads[40];
  for (int i = 0; i < 40; i++) threads[i] = start(answer, canary(i));
  for (int i = 0; i < 40; i++) await(&ready);
  run_cycles(4);
  CHECK(deaths == 0);
  for (int i = 0; i < 40; i++) CHECK(i % 2 ? !join(threads[i]) : intact(join(threads[i]), i));
}

static void* churn_briefly(void* unused) {
  churn(65536);
  sem_post(&ready);
  return NULL;
}

TEST(collects_while_detached_threads_come_and_go) {
  static Canary* kept[COUNT];
  fill_with_mortals(kept);
  for (GC_word end = GC_get_gc_no() + 6; GC_get_gc_no() < end;) {
    for (int i = 0; i < THREADS; i++) CHECK(GC_pthread_detach(start(churn_briefly, NULL)) == 0);
    for (int i = 0; i < THREADS; i++) await(&ready);
  }
  CHECK(deaths == 0 && all_intact(kept));
}

TEST(forgets_a_cancelled_thread) {
  pthread_t thread = start(hold_while_asleep, NULL);
  await(&ready);
  CHECK(GC_pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED);
  EVENTUALLY(deaths >= MOST);
}

static void* begin_a_mark(void* unused) {
  enter_mark();
  return NULL;
}

// A clone's death signal follows the thread that made it, not the process.
MID_MARK_TEST(finishes_a_mark_whose_thread_has_ended) {
  static Canary* kept[COUNT];
  fill_with_mortals(kept);
  join(start(begin_a_mark, NULL));
  run_cycles(3);
  CHECK(deaths == 0 && all_intact(kept));
}
