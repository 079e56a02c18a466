// Scenes for hosts.test.mjs: sandboxes, namespaces, and what a program can see of its process.
#include "check.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static Canary* kept[COUNT];

// Uses finalizers and links, so that the cycles have remarks too.
SCENE(work) {
  void** links = calloc(COUNT, sizeof *links);
  for (int i = 0; i < COUNT; i++)
    GC_general_register_disappearing_link(&links[i], links[i] = canary(i));
  check_strong(kept);
  EVENTUALLY(!links[1] || !links[2]);
}

// The listed calls get `listed`, and all others get `rest`.
static void filter(const int* calls, int count, unsigned listed, unsigned rest) {
  struct sock_filter rules[40] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  for (int i = 0; i < count; i++)
    rules[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], count - i, 0);
  rules[1 + count] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, rest);
  rules[2 + count] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
  struct sock_fprog program = {count + 3, rules};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0);
}

// The new program prints the library's path again, which the test passes over.
static void run_scene(const char* name) {
  execl("/proc/self/exe", "hosts", name, NULL);
  CHECK(false);
}

static void work_where_these_kill(const int* calls, int count) {
  filter(calls, count, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
  run_scene("work");
}

SCENE(inherit_a_filter_on_hints) {
  work_where_these_kill((int[]){SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_userfaultfd}, 3);
}

SCENE(inherit_a_filter_on_signalling) { work_where_these_kill((int[]){SYS_kill}, 1); }

// It allows only what Boehm and the C library's allocator call, and comes in the middle of a mark.
SCENE(sandbox_itself) {
  static const int allowed[] = {SYS_mmap,       SYS_munmap,        SYS_mprotect, SYS_madvise,
                                SYS_brk,        SYS_write,         SYS_futex,    SYS_rt_sigprocmask,
                                SYS_exit_group, SYS_clock_gettime, SYS_getrandom};
  enter_mark();
  filter(allowed, sizeof allowed / sizeof *allowed, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
  work();
}

DEFINE_TEST(start_without_proc, false) {
  char folder[] = "/tmp/forkmark-root-XXXXXX";
  CHECK(mkdtemp(folder) && chdir(folder) == 0 && rmdir(folder) == 0 && chroot(".") == 0);
  GC_set_warn_proc(GC_ignore_warn_proc);
  GC_INIT();
  work();
}

SCENE(fork_into_a_new_pid_namespace) {
  CHECK(unshare(CLONE_NEWPID) == 0);
  work();
  int status;
  pid_t child = fork();
  if (child == 0) _exit(getpid() != 1);
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void* work_and_exit(void* first) {
  CHECK(pthread_join((pthread_t)first, NULL) == 0);
  work();
  puts("passed");
  exit(0);
}

SCENE(outlive_the_main_thread) {
  pthread_t thread;
  CHECK(GC_pthread_create(&thread, NULL, work_and_exit, (void*)pthread_self()) == 0);
  pthread_exit(NULL);
}

// The kernel refuses this call, which changes nothing, to a process that has a second thread.
SCENE(stay_alone) {
  static void* live[16 * 1024];
  for (int i = 0; i < 16 * 1024; i++) live[i] = GC_MALLOC(1000);
  for (GC_word end = GC_get_gc_no() + 4; GC_get_gc_no() < end;) {
    churn(32768);
    CHECK(syscall(SYS_unshare, CLONE_THREAD) == 0 && live[0]);
  }
  GC_gcollect();
  CHECK(syscall(SYS_unshare, CLONE_THREAD) == 0);
}

SCENE(have_no_child) { CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD); }

SCENE(exec_during_a_mark) {
  CHECK(enter_mark() > 0);
  run_scene("have_no_child");
}

SCENE(exec_by_number_during_a_mark) {
  CHECK(enter_mark() > 0);
  syscall(SYS_execve, "/proc/self/exe", (char*[]){"hosts", "have_no_child", NULL}, environ);
  CHECK(false);
}

SCENE(exec_from_a_plugin_during_a_mark) {
  void (*run)(const char*) = dlsym(dlopen(getenv("PLUGIN"), RTLD_LAZY), "run_scene_from_plugin");
  CHECK(run && enter_mark() > 0);
  run("have_no_child");
  CHECK(false);
}

static void* early_library;

// The C library would otherwise take its variables from dlopen, which has none yet.
static void open_early_library(int count, char** arguments, char** variables) {
  environ = variables;
  if (count > 1 && strstr(arguments[1], "closed"))
    early_library = dlopen("libresolv.so.2", RTLD_NOW);
}

// This runs before the collector's own constructor.
__attribute__((section(".preinit_array"), used)) static void (*early)(int, char**,
                                                                      char**) = open_early_library;

SCENE(exec_from_a_plugin_in_the_place_of_a_closed_library) {
  CHECK(early_library && dlclose(early_library) == 0);
  exec_from_a_plugin_during_a_mark();
}

SCENE(fail_to_exec_during_a_mark) {
  CHECK(enter_mark() > 0 && execlp("no-such-program", "name", NULL) == -1 && errno == ENOENT);
  work();
}

static _Atomic bool is_deaf, may_listen;

static void* ignore_the_signal_for_a_while(void* unused) {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, GC_get_suspend_signal());
  pthread_sigmask(SIG_BLOCK, &stop, NULL);
  is_deaf = true;
  while (!may_listen) usleep(1000);
  pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
  is_deaf = false;
  pause();
  return NULL;
}

// A debugger that holds one thread has the same effect.
SCENE(wait_for_a_late_thread) {
  pthread_t thread;
  GC_set_warn_proc(GC_ignore_warn_proc);
  CHECK(GC_pthread_create(&thread, NULL, ignore_the_signal_for_a_while, NULL) == 0);
  while (!is_deaf) usleep(1000);
  churn(16 * MiB);
  CHECK(GC_get_gc_no() == 0);
  may_listen = true;
  while (is_deaf) usleep(1000);
  churn(MiB);
  CHECK(GC_get_gc_no() > 0);
}

static Canary** elsewhere;

// As Nix does for a thread that is running on a coroutine's stack.
static void point_below_the_slots(void** top, void* thread) { *top = elsewhere; }

SCENE(correct_the_stack_top) {
  void (*set)(void*) = dlsym(RTLD_DEFAULT, "GC_set_sp_corrector");
  struct {
    Canary* left_out[COUNT];
    Canary* scanned[COUNT];
  } slots;
  for (int i = 0; i < COUNT; i++) slots.scanned[i] = canary(i);
  fill_with_mortals(slots.left_out);
  elsewhere = slots.scanned;
  set(point_below_the_slots);
  for (int i = 0; i < 3; i++) GC_gcollect();
  CHECK(deaths >= MOST && all_intact(slots.scanned));
}
