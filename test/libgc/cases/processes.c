// A program's own children, signals and descriptors must be as they would be with no clone.
#include "check.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static Canary* kept[COUNT];

static void expect_success(pid_t child) {
  int status;
  CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void fork_and_go_on_in_both(void) {
  fill_with_mortals(kept);
  enter_mark();
  pid_t child = fork();
  if (child == 0) {
    // Marks that were shared with the parent would now condemn the parent's objects.
    static Canary* own[COUNT];
    CHECK(all_intact(kept));
    for (int i = 0; i < COUNT; i++) own[i] = canary(i);
    memset(kept, 0, sizeof kept);
    EVENTUALLY(deaths >= MOST);
    run_cycles(2);
    CHECK(all_intact(own));
    exit(0);
  }
  run_cycles(4);
  expect_success(child);
  run_cycles(2);
  CHECK(deaths == 0 && all_intact(kept));
}

MID_MARK_TEST(lets_both_sides_of_a_fork_go_on) { fork_and_go_on_in_both(); }

TEST(shares_no_marks_with_a_child_that_ran_no_atfork_handler) {
  fill_with_mortals(kept);
  pid_t child = _Fork();
  if (child == 0) {
    alarm(30);
    memset(kept, 0, sizeof kept);
    while (true) GC_gcollect();
  }
  bool whole = true;
  for (int round = 0; round < 8 && whole; round++) {
    run_cycles(1);
    whole = deaths == 0 && all_intact(kept);
  }
  CHECK(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
  CHECK(whole);
}

TEST(frees_a_file_lock_as_soon_as_the_program_closes_it) {
  char path[] = "/tmp/forkmark-lock-XXXXXX";
  CHECK(close(mkstemp(path)) == 0);
  int refusals = 0;
  for (GC_word end = GC_get_gc_no() + 12; GC_get_gc_no() < end;) {
    int file = open(path, O_RDWR);
    refusals += flock(file, LOCK_EX | LOCK_NB) != 0;
    churn(8192);
    close(file);
  }
  CHECK(unlink(path) == 0 && refusals == 0);
}

static _Atomic bool done;

static void* keep_allocating(void* unused) {
  while (!done) {
    churn(4096);
    usleep(100);
  }
  return NULL;
}

EARLY_TEST(lets_a_program_with_threads_fork) {
  GC_set_handle_fork(1);
  GC_INIT();
  pthread_t thread;
  CHECK(GC_pthread_create(&thread, NULL, keep_allocating, NULL) == 0);
  fork_and_go_on_in_both();
  done = true;
  CHECK(GC_pthread_join(thread, NULL) == 0);
}

MID_MARK_TEST(finishes_a_mark_although_a_child_exits) {
  fill_with_mortals(kept);
  enter_mark();
  pid_t child = fork();
  if (child == 0) exit(0);
  expect_success(child);
  CHECK(system("exit 3") == 3 << 8);
  run_cycles(3);
  CHECK(deaths == 0 && all_intact(kept));
}

MID_MARK_TEST(shows_no_clone_to_a_wait_for_any_child) {
  enter_mark();
  CHECK(wait(NULL) == -1 && errno == ECHILD);
  for (GC_word end = GC_get_gc_no() + 3; GC_get_gc_no() < end;) {
    churn(32768);
    CHECK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
  }
}

static volatile sig_atomic_t signals;

static void count_signal(int number) { signals++; }

TEST(raises_no_sigchld) {
  signal(SIGCHLD, count_signal);
  run_cycles(4);
  CHECK(signals == 0);
}

TEST(collects_while_sigchld_is_ignored) {
  signal(SIGCHLD, SIG_IGN);
  check_strong(kept);
}

static int reports[2];

static void report_signal(int number) { CHECK(write(reports[1], "!", 1) == 1); }

MID_MARK_TEST(runs_no_handler_of_the_program_in_a_clone) {
  CHECK(setpgid(0, 0) == 0 && pipe2(reports, O_NONBLOCK) == 0);
  signal(SIGINT, report_signal);
  enter_mark();
  CHECK(kill(-getpid(), SIGINT) == 0);
  run_cycles(2);
  char seen[4];
  CHECK(read(reports[0], seen, sizeof seen) == 1);
}

TEST(leaves_a_blocked_signal_for_the_program_to_take) {
  run_cycles(3);
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGTERM);
  CHECK(pthread_sigmask(SIG_BLOCK, &wanted, NULL) == 0 && kill(getpid(), SIGTERM) == 0);
  run_cycles(2);
  CHECK(sigwaitinfo(&wanted, NULL) == SIGTERM);
}

static void note_fork(void) { signals++; }

TEST(runs_no_fork_handler_of_the_program) {
  CHECK(pthread_atfork(note_fork, note_fork, NULL) == 0);
  run_cycles(4);
  CHECK(signals == 0);
}

MID_MARK_TEST(bears_the_closing_of_every_descriptor) {
  fill_with_mortals(kept);
  run_cycles(2);
  enter_mark();
  closefrom(3);
  // These take the numbers that the library may have had.
  int files[16];
  for (int i = 0; i < 16; i++) files[i] = fileno(tmpfile());
  run_cycles(3);
  CHECK(deaths == 0 && all_intact(kept));
  for (int i = 0; i < 16; i++) {
    struct stat status;
    CHECK(fstat(files[i], &status) == 0 && status.st_size == 0);
  }
}

static int pretend_to_run(const char* path, char* const* arguments) { return 7; }

static int (*volatile run_program)(const char*, char* const*) = execv;

TEST(leaves_alone_a_plugins_own_function_with_the_name_of_a_hooked_call) {
  int (*add)(int, int) = dlsym(dlopen(getenv("PLUGIN"), RTLD_NOW | RTLD_DEEPBIND), "add_by_setns");
  run_cycles(3);
  CHECK(add && add(40, 2) == 42);
}

EARLY_TEST(leaves_alone_a_variable_that_once_pointed_to_exec) {
  run_program = pretend_to_run;
  GC_INIT();
  run_cycles(3);
  CHECK(run_program == pretend_to_run);
}
