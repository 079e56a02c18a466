// What the system may do to the collector: kill its clone, and refuse its calls.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model.h"

void kill_clone(Island* island) {
  pid_t clone = find_clone();
  if (clone) kill(clone, SIGKILL);
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define TEST_FOR(how, value, if_so, if_not) BPF_JUMP(BPF_JMP | how | BPF_K, value, if_so, if_not)
#define ANSWER(action) BPF_STMT(BPF_RET | BPF_K, action)

enum { NO_SUCH_CALL = SECCOMP_RET_ERRNO | ENOSYS };

// Every thread gets the filter. It applies to the calls of this process and its clones alone.
static void add_filter(struct sock_filter* rules, size_t bytes) {
  struct sock_fprog filter = {bytes / sizeof *rules, rules};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 || errno == ENOSYS);
  CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
}

static void refuse(int call, unsigned action) {
  struct sock_filter rules[] = {LOAD(nr), TEST_FOR(BPF_JEQ, call, 0, 1), ANSWER(action),
                                ANSWER(SECCOMP_RET_ALLOW)};
  add_filter(rules, sizeof rules);
}

// Refuses the call unless the argument passes the test.
#define REFUSE_UNLESS(call, argument, how, value, error) \
  do {                                                   \
    struct sock_filter rules[] = {                       \
        LOAD(nr),                                        \
        TEST_FOR(BPF_JEQ, call, 0, 3),                   \
        LOAD(args[argument]),                            \
        TEST_FOR(how, value, 1, 0),                      \
        ANSWER(SECCOMP_RET_ERRNO | error),               \
        ANSWER(SECCOMP_RET_ALLOW),                       \
    };                                                   \
    add_filter(rules, sizeof rules);                     \
  } while (0)

// From now on, a random part of the calls that Boehm can do without fails. Those that Boehm never
// makes may end the process instead, as they do under systemd.
void refuse_some_calls(void) {
  static const int never_made[] = {
      SYS_userfaultfd,       SYS_close_range,        SYS_memfd_create, SYS_pidfd_open,
      SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_setpriority,  SYS_mincore};
  static const int dispensable[] = {SYS_ioctl, SYS_mremap, SYS_prctl};
  for (size_t i = 0; i < sizeof never_made / sizeof *never_made; i++) {
    if (below(3) == 0) refuse(never_made[i], below(3) ? NO_SUCH_CALL : SECCOMP_RET_KILL_PROCESS);
  }
  for (size_t i = 0; i < sizeof dispensable / sizeof *dispensable; i++) {
    if (below(3) == 0) refuse(dispensable[i], NO_SUCH_CALL);
  }
  if (below(3) == 0) REFUSE_UNLESS(SYS_madvise, 2, BPF_JEQ, MADV_DONTNEED, EINVAL);
  if (below(5) == 0) {
    refuse(SYS_clone3, NO_SUCH_CALL);
    REFUSE_UNLESS(SYS_clone, 0, BPF_JSET, CLONE_THREAD, EAGAIN);
  }
}
