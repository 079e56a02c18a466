#include "check.h"

#include <dlfcn.h>
#include <gc/gc_mark.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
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

static GC_word hidden_answer;
static pthread_t heir;
static void (*after_next_join)(pthread_t joined);

static void* give_same_answer(void* unused) { return GC_REVEAL_POINTER(hidden_answer); }

// The collector calls this in place of the C library's, so that a test can act in the middle of
// GC_pthread_join.
int pthread_join(pthread_t thread, void** result) {
  int (*real)(pthread_t, void**) = dlsym(RTLD_NEXT, "pthread_join");
  int error = real(thread, result);
  void (*act)(pthread_t) = after_next_join;
  after_next_join = NULL;
  if (act) act(thread);
  return error;
}

static void await_end(pthread_t thread) {
  clockid_t clock;
  while (pthread_getcpuclockid(thread, &clock) == 0) sched_yield();
}

static void pass_the_id_on(pthread_t joined) {
  heir = start(give_same_answer, NULL);
  CHECK(pthread_equal(heir, joined));
  await_end(heir);
}

// It runs on a thread of its own, whose stack goes with it.
static void* join_as_the_id_passes_on(void* unused) {
  Canary** volatile slots = GC_MALLOC(COUNT * sizeof(Canary*));
  fill_with_mortals(slots);
  hidden_answer = GC_HIDE_POINTER(slots);
  pthread_t first = start(give_same_answer, NULL);
  after_next_join = pass_the_id_on;
  CHECK(join(first) == slots);
  sem_post(&ready);
  return NULL;
}

TEST(keeps_the_equal_result_of_a_thread_that_takes_over_an_id_during_a_join) {
  pthread_t joiner = start(join_as_the_id_passes_on, NULL);
  await(&ready);
  join(joiner);
  run_cycles(4);
  CHECK(deaths == 0 && all_intact(join(heir)));
}

static void* give_mortals(void* unused) {
  Canary** slots = GC_MALLOC(COUNT * sizeof *slots);
  fill_with_mortals(slots);
  return slots;
}

static void* give_nothing(void* unused) { return NULL; }

static void* joined_result;

static void let_the_main_thread_act(pthread_t joined) {
  sem_post(&ready);
  await(&resume);
}

static void* join_into_static_data(void* thread) {
  after_next_join = let_the_main_thread_act;
  CHECK(GC_pthread_join((pthread_t)thread, &joined_result) == 0);
  return NULL;
}

static void* join_while_blocked(void* unused) {
  return GC_do_blocking(join_into_static_data, (void*)start(give_mortals, NULL));
}

TEST(keeps_a_result_that_is_joined_inside_a_blocking_call_as_the_id_passes_on) {
  pthread_t joiner = start(join_while_blocked, NULL);
  await(&ready);
  await_end(start(give_nothing, NULL));
  run_cycles(4);
  sem_post(&resume);
  join(joiner);
  CHECK(deaths == 0 && all_intact(joined_result));
}

static void allocate_as_a_guest(void* unused) {
  struct GC_stack_base base;
  CHECK(GC_get_stack_base(&base) == GC_SUCCESS && GC_register_my_thread(&base) == GC_SUCCESS);
  churn(1024);
  GC_unregister_my_thread();
}

static void* give_mortals_after_two_destructors(void* unused) {
  for (int i = 0; i < 2; i++) {
    pthread_key_t key;
    CHECK(pthread_key_create(&key, allocate_as_a_guest) == 0 && pthread_setspecific(key, "") == 0);
  }
  return give_mortals(NULL);
}

TEST(keeps_the_result_of_a_thread_whose_destructors_register_it_again) {
  GC_allow_register_threads();
  pthread_t thread = start(give_mortals_after_two_destructors, NULL);
  await_end(thread);
  run_cycles(4);
  CHECK(deaths == 0 && all_intact(join(thread)));
}

static void try_to_register(void* unused) {
  struct GC_stack_base base;
  CHECK(GC_get_stack_base(&base) == GC_SUCCESS && GC_register_my_thread(&base) == GC_DUPLICATE);
}

static void* exit_through_a_handler(void* unused) {
  pthread_cleanup_push(try_to_register, NULL);
  GC_pthread_exit(NULL);
  pthread_cleanup_pop(0);
}

TEST(counts_a_thread_as_registered_while_its_exit_runs_handlers) {
  GC_allow_register_threads();
  join(start(exit_through_a_handler, NULL));
  run_cycles(2);
}

static pthread_mutex_t filter_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool is_filter_wanted, is_filter_done;

static int filter_under_a_lock(const char* name, void* start, size_t size) {
  is_filter_wanted = true;
  pthread_mutex_lock(&filter_lock);
  is_filter_done = true;
  pthread_mutex_unlock(&filter_lock);
  return 1;
}

static void* hold_the_filters_lock(void* unused) {
  pthread_mutex_lock(&filter_lock);
  sem_post(&ready);
  while (!is_filter_wanted) sched_yield();
  pthread_mutex_unlock(&filter_lock);
  return NULL;
}

TEST(lets_the_filter_for_static_roots_wait_for_another_thread) {
  pthread_t thread = start(hold_the_filters_lock, NULL);
  await(&ready);
  GC_register_has_static_roots_callback(filter_under_a_lock);
  run_cycles(2);
  CHECK(is_filter_done);
  join(thread);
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

static _Atomic bool world_is_stopped, is_cancelled, cleaned_up_while_stopped;
static pthread_t victim;

static void note_clean_up(void* unused) { cleaned_up_while_stopped = world_is_stopped; }

static void* sleep_until_cancelled(void* unused) {
  pthread_cleanup_push(note_clean_up, NULL);
  sem_post(&ready);
  while (true) pause();
  pthread_cleanup_pop(0);
}

static void* cancel_once_stopped(void* unused) {
  sem_post(&ready);
  while (!world_is_stopped) usleep(100);
  is_cancelled = true;
  CHECK(GC_pthread_cancel(victim) == 0);
  return NULL;
}

static void* cancel_while_blocked(void* unused) {
  return GC_do_blocking(cancel_once_stopped, NULL);
}

static void give_time_to_clean_up(GC_EventType event) {
  if (event == GC_EVENT_PRE_START_WORLD) world_is_stopped = false;
  if (event != GC_EVENT_POST_STOP_WORLD || is_cancelled) return;
  world_is_stopped = true;
  while (!is_cancelled) usleep(100);
  usleep(30000);
}

TEST(runs_no_clean_up_handler_while_the_world_is_stopped) {
  // The first cancellation loads a library, which a stopped world could not allow.
  forgets_a_cancelled_thread();
  victim = start(sleep_until_cancelled, NULL);
  pthread_t canceller = start(cancel_while_blocked, NULL);
  await(&ready);
  await(&ready);
  GC_set_on_collection_event(give_time_to_clean_up);
  run_cycles(2);
  join(canceller);
  CHECK(join(victim) == PTHREAD_CANCELED && !cleaned_up_while_stopped);
}

static void* block_until_cancelled(void* unused) {
  return GC_do_blocking(sleep_until_cancelled, NULL);
}

// Boehm's own record of such a thread stays blocked, so only its end is asked for.
TEST(goes_on_after_a_thread_is_cancelled_in_a_blocking_call) {
  pthread_t thread = start(block_until_cancelled, NULL);
  await(&ready);
  CHECK(GC_pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED);
  run_cycles(3);
}

static _Atomic long turns;

static void* hold_and_count(void* unused) {
  Canary* own[COUNT];
  fill_with_mortals(own);
  sem_post(&ready);
  while (!stop_spinning) turns++;
  CHECK(all_intact(own));
  return NULL;
}

// Debian's headers declare these only in <gc/javaxfc.h>, for a pointer type.
void GC_suspend_thread(pthread_t), GC_resume_thread(pthread_t);
int GC_is_thread_suspended(pthread_t);

TEST(keeps_a_suspended_thread_still_and_its_stack_alive) {
  pthread_t thread = start(hold_and_count, NULL);
  await(&ready);
  GC_suspend_thread(thread);
  long before = turns;
  run_cycles(3);
  CHECK(GC_is_thread_suspended(thread) && turns == before && deaths == 0);
  GC_resume_thread(thread);
  stop_spinning = true;
  CHECK(!GC_is_thread_suspended(thread));
  join(thread);
}

static void sleep_in_handler(int number) {
  Canary* own[COUNT];
  fill_with_mortals(own);
  sleep_until_resumed(NULL);
  CHECK(all_intact(own));
}

static void* hold_on_a_signal_stack(void* unused) {
  stack_t other = {.ss_sp = malloc(MiB), .ss_size = MiB};
  struct sigaction action = {.sa_handler = sleep_in_handler, .sa_flags = SA_ONSTACK};
  CHECK(sigaltstack(&other, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
  GC_register_altstack(NULL, 0, other.ss_sp, other.ss_size);
  raise(SIGUSR1);
  return NULL;
}

TEST(collects_while_a_thread_waits_on_a_registered_signal_stack) {
  pthread_t thread = start(hold_on_a_signal_stack, NULL);
  collect_while_it_sleeps();
  join(thread);
}
