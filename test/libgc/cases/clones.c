// Scenes for clones.test.mjs and exports.test.mjs. Boehm has nothing like them.
#include "check.h"

#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

static Canary* kept[COUNT];

SCENE(collect) {
  check_strong(kept);
  run_cycles(8);
}

static void signal_clone(int number) {
  fill_with_mortals(kept);
  pid_t clone = enter_mark();
  CHECK(clone > 0 && kill(clone, number) == 0);
  run_cycles(3);
  CHECK(deaths == 0 && all_intact(kept) && !is_running(clone));
}

SCENE(kill_the_clone) { signal_clone(SIGKILL); }

SCENE(stop_the_clone) { signal_clone(SIGSTOP); }

SCENE(collect_in_the_middle_of_a_mark) {
  pid_t clone = enter_mark();
  fill_with_mortals(kept);
  GC_gcollect();
  CHECK(deaths == 0 && all_intact(kept) && !is_running(clone));
}

SCENE(close_a_pipe) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  pid_t clone = enter_mark();
  close(ends[1]);
  struct pollfd reader = {.fd = ends[0], .events = POLLIN};
  CHECK(poll(&reader, 1, 10000) == 1 && reader.revents == POLLHUP && is_running(clone));
}

static void name_the_clone(void) {
  printf("%d\n", enter_mark());
  fflush(stdout);
}

SCENE(end_by_exit) { name_the_clone(); }

SCENE(end_by_underscore_exit) {
  name_the_clone();
  _exit(0);
}

SCENE(end_by_sigkill) {
  name_the_clone();
  raise(SIGKILL);
}

SCENE(print_missing_names) {
  for (char name[128]; scanf("%127s", name) == 1;) {
    if (!dlsym(RTLD_DEFAULT, name)) puts(name);
  }
}

SCENE(add_a_toggle_ref) { GC_toggleref_add(canary(1), 1); }
