#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "os/child.h"
#include "os/descriptor.h"
#include "os/posix_error.h"
#include "snapshot/os/descendants.h"

namespace forkmark::os {
namespace {

uint64_t tagOfThisClone = 0;

// Returns the sum of the ids of the processes that have the tag.
uint64_t killTaggedOnce(uint64_t tag) {
  struct Pass {
    uint64_t tag;
    uint64_t sum;
  } pass{tag, 0};
  const Descriptor processes(open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // With a single capture, std::function allocates nothing.
  child_detail::forEachNumberIn(processes.get(), [&pass](int pid) {
    rlimit limit{};
    if (pid == getpid() || prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) != 0) return;
    if (limit.rlim_cur == pass.tag && ::kill(pid, SIGKILL) == 0) pass.sum += pid;
  });
  return pass.sum;
}

// A process may fork while a pass is under way, but not once it has been killed.
void killTagged(uint64_t tag) {
  for (uint64_t before = 0, now = killTaggedOnce(tag); now != before && now != 0;) {
    before = now;
    now = killTaggedOnce(tag);
  }
}

}  // namespace

Descendants::Descendants() : owner_(getpid()) {
  if (getrandom(&tag_, sizeof tag_, 0) < 0) throwErrno("getrandom");
  // Far above any limit that somebody means, and below "unlimited".
  tag_ = (tag_ >> 2) | (uint64_t{1} << 62);
}

void Descendants::track() const {
  tagOfThisClone = tag_;
  // Under a hard limit this fails, and only the clone's process group is ended.
  const rlimit tagged{tag_, RLIM_INFINITY};
  setrlimit(RLIMIT_LOCKS, &tagged);
  // Node has no name for this signal, so JavaScript cannot replace the handler.
  const int parentDied = SIGRTMAX - 1;
  (void)signal(parentDied, [](int) { endWithClone(); });
  prctl(PR_SET_PDEATHSIG, parentDied);
}

void Descendants::kill(int clonePid) {
  if (getpid() != owner_ || std::exchange(killed_, true)) return;
  killpg(clonePid, SIGKILL);
  killTagged(tag_);
}

void Descendants::endWithClone() {
  killTagged(tagOfThisClone);
  killpg(getpid(), SIGKILL);
  _exit(1);
}

}  // namespace forkmark::os
