#include "libgc/host.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <string>

#include "libgc/bare_thread.h"
#include "libgc/cores.h"
#include "libgc/variables.h"
#include "os/child.h"
#include "os/pagemap.h"
#include "os/seccomp.h"
#include "os/threads.h"

namespace forkmark::libgc::host {
namespace {

// The number of seccomp filters that the process inherited, or nothing if /proc did not tell. Such
// a filter, as from a container or from systemd, is of a general kind, and can be probed.
constinit std::optional<int> inheritedFilters;
constinit bool sandboxed = false;
constinit bool underValgrind = false;

[[gnu::constructor]] void countInheritedFilters() {
  const int savedErrno = errno;
  inheritedFilters = os::seccompFilterCount();
  errno = savedErrno;
}

// These are the calls that the program's own process makes for a clone, a pager or a parallel
// mark, and those that a clone makes before it marks.
constinit os::SeccompProbe helperProbe([] {
  std::atomic<uint32_t> word{0};
  rusage usage{};
  struct stat status {};
  std::array<char, 1> text{};
  const auto nothing = [](void* /*nothing*/) { return 0; };
  BareThread().start(BareThread::Form::kThread, nothing, nullptr);
  BareThread().start(BareThread::Form::kProcess, nothing, nullptr);
  os::child_detail::letGoOfDescriptors(word);
  os::child_detail::bindToParent(false);
  setpgid(0, 0);
  kill(getppid(), 0);
  sched_yield();
  getrusage(RUSAGE_THREAD, &usage);
  lstat("/", &status);
  [[maybe_unused]] const ssize_t ignored =
      readlink("/", text.data(), 1) + pread(-1, text.data(), 1, 0);
  usableCores();
});

const char* whyNoThreads() {
  if (underValgrind) return "Valgrind ends a program that makes a clone.";
  if (!sandboxed && inheritedFilters == 0) {
    // A kernel without seccomp answers EINVAL. Any other refusal comes from a filter.
    const int mode = prctl(PR_GET_SECCOMP);
    sandboxed = mode > 0 || (mode < 0 && errno != EINVAL);
  }
  if (!sandboxed && inheritedFilters != 0) {
    const std::optional<int> filters = os::seccompFilterCount();
    if (!filters || !inheritedFilters)
      return "Without /proc, a seccomp filter cannot be ruled out.";
    sandboxed = filters > inheritedFilters;
  }
  return sandboxed ? "The program has put itself under a seccomp filter." : nullptr;
}

const char* whyProbeFails() {
  if (inheritedFilters == 0 || helperProbe.isSafe()) return nullptr;
  return "A seccomp filter kills for a call that a clone needs.";
}

// Empty if the link is missing or leads nowhere.
std::string namespaceNamed(const std::string& name) {
  std::array<char, 64> target{};
  const ssize_t length =
      readlink(("/proc/thread-self/ns/" + name).c_str(), target.data(), target.size());
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

// The first child in a new namespace would become its process 1, or fix its clocks. Until then the
// link for children exists and leads nowhere.
bool childrenGetNewNamespace(const std::string& kind) {
  struct stat status {};
  const std::string forChildren = kind + "_for_children";
  return namespaceNamed(kind) != namespaceNamed(forChildren) &&
         lstat(("/proc/thread-self/ns/" + forChildren).c_str(), &status) == 0;
}

}  // namespace

// Reading /proc here is safe even in a sandbox, since Boehm reads it when it starts too.
void start() {
  const char* const preloaded = std::getenv("LD_PRELOAD");
  underValgrind = preloaded != nullptr && std::strstr(preloaded, "vgpreload") != nullptr;
  sandboxed = inheritedFilters && os::seccompFilterCount() > inheritedFilters;
}

bool isSandboxed() { return sandboxed; }
void noteSandbox() { sandboxed = true; }

const char* whyNoChildren() {
  if (const char* why = whyNoThreads()) return why;
  if (namespaceNamed("pid").empty()) return "Without /proc, a new namespace cannot be ruled out.";
  if (childrenGetNewNamespace("pid") || childrenGetNewNamespace("time"))
    return "The program's next child would be in another namespace.";
  // The hints for the scheduler have a probe of their own, which should not fall in a pause.
  os::currentCore();
  return whyProbeFails();
}

// Under an inherited filter, threads are safe only after the probe, which needs a child.
size_t markerCount(bool inClone) {
  if (settings.markers == 1) return 1;
  if ((inheritedFilters == 0 ? whyNoThreads() : whyNoChildren()) != nullptr) return 1;
  if (settings.markers != 0) return settings.markers;
  return std::clamp<size_t>(usableCores() - (inClone ? 1 : 0), 1, kMostMarkers);
}

}  // namespace forkmark::libgc::host
