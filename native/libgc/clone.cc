#include "libgc/clone.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "freeze/huge_pages.h"
#include "libgc/variables.h"
#include "os/clock.h"
#include "os/faults.h"
#include "os/threads.h"

namespace forkmark::libgc {
namespace {

// In the clone.
constinit Clone::Report* ownReport = nullptr;
// Read before the fork, since a clone would use up only its own copy of an injected fault.
constinit bool diesHalfWay = false;
constinit int delayMs = 0;

void beat() {
  const uint32_t beats = ownReport->heartbeat.load(std::memory_order_relaxed) + 1;
  ownReport->heartbeat.store(beats, std::memory_order_relaxed);
  if (beats % 256 == 0 && os::Child::parentGone()) _exit(1);
  if (beats > 2 && diesHalfWay) _exit(1);
}

struct Restoration {
  std::atomic<bool> running;
  std::atomic<bool> stop;
  os::Bytes heap;
  std::array<collect::Range, 2> ranges;
};
constinit Restoration restoration{};

void* restore(void* /*nothing*/) {
  os::becomeBackground("forkmark-pager");
  // This opens a file, whose number must not be one that the program is about to use or close.
  if (os::child_detail::takeEmptyDescriptorTable())
    collect::unprotectPages(restoration.heap, restoration.ranges, restoration.stop);
  collect::rejoinHugePages(restoration.heap, restoration.ranges, restoration.stop);
  restoration.running = false;
  return nullptr;
}

}  // namespace

bool needsPointerFreeSpace(const State& state) {
  const Pages& pages = state.heap.pages;
  const Extent space{pages.base() + pages.reservedBytes() / 2,
                     pages.base() + pages.reservedBytes()};
  return state.heap.kinds.readAnywhere() ||
         std::ranges::any_of(state.roots.gathered().ranges,
                             [&](const Extent& range) { return range.overlaps(space); });
}

Clone::Clone(State& state, State::Marking marking)
    : mappedBytes_(sizeof(Report) + state.mostChores() * sizeof(Chore)) {
  void* shared = mmap(nullptr, mappedBytes_, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (shared == MAP_FAILED) {
    error_ = errno;
    return;
  }
  report_ = new (shared) Report{};
  const Pages& pages = state.heap.pages;
  const os::Bytes pointerFree = pages.bytesAt({pages.reservedBytes() / 2, pages.reservedBytes()});
  const bool withheld = !needsPointerFreeSpace(state) && os::setInherited(pointerFree, false);
  const int core = os::currentCore();
  diesHalfWay = os::injectedFault("mark") != 0;
  delayMs = os::injectedFault("markDelayMs");
  // A thread may end in the middle of a mark, but the first seldom does.
  const os::ForkOptions options{.outlivesThread = os::threadId() != os::processId()};
  child_.emplace(
      options, [&] { return run(state, marking, core); }, error_);
  if (withheld && !os::setInherited(pointerFree, true))
    fail("the OS refuses to let a fork inherit the heap again");
  if (error_ == 0) os::keepOffCore(core, pid(), 1);
}

Clone::~Clone() {
  child_.reset();
  if (report_ != nullptr) munmap(report_, mappedBytes_);
}

int Clone::run(State& state, State::Marking marking, int programCore) {
  const uint64_t startNs = os::monotonicNs();
  os::keepOffCore(programCore, 0, 1);
  os::becomeBackground("forkmark-clone");
  ownReport = report_;
  // A mark procedure may call in, and must not take this for a child of the program.
  *state.isSettledIn = 1;
  // Holds the mark back, alive and well, so that a test can act in the middle of it.
  for (int ms = delayMs; ms > 0; ms--) {
    if (os::Child::parentGone()) return 1;
    report_->heartbeat++;
    os::sleepNs(1'000'000);
  }
  std::vector<Chore> chores;
  report_->findings = state.mark(marking, beat, chores);
  std::ranges::copy(chores, reinterpret_cast<Chore*>(report_ + 1));
  report_->choreCount = chores.size();
  report_->markNs = os::monotonicNs() - startNs;
  report_->done = 1;
  os::wakeWord(report_->done);
  if (settings.logPath != nullptr) report_->unsharedBytes = os::unsharedBytes().value_or(0);
  return 0;
}

void Clone::await(uint64_t timeoutNs) const {
  if (error_ == 0) os::waitOnWord(report_->done, 0, timeoutNs);
}

std::optional<Failure> Clone::failure() {
  if (error_ != 0) {
    return Failure{"ERR_CAPTURE_FAILED",
                   std::string("The capture failed: ") + std::strerror(error_) + "."};
  }
  const std::string name = "The marker (process " + std::to_string(pid()) + ") ";
  if (child_->ended()) {
    return isDone() ? std::nullopt
                    : std::optional(Failure{"ERR_MARKER_DIED", name + child_->fate() + "."});
  }
  if (!watchdog_.expired(report_->heartbeat)) return std::nullopt;
  return Failure{"ERR_MARKER_STALLED", name + "made no progress for 3 s and was killed."};
}

bool Clone::ended() {
  if (watchdog_.expired(report_->heartbeat)) child_->kill();
  return child_->ended();
}

std::span<const Chore> Clone::chores() const {
  return {reinterpret_cast<const Chore*>(report_ + 1), report_->choreCount};
}

void restorePagesSoon(const Pages& pages, bool pointerFreeToo) {
  if (restoration.running) return;
  const auto rangeOf = [&pages](Pages::SpaceIndex space) {
    return collect::Range{pages.extentOf(space).begin, pages.extentOf(space).bytes()};
  };
  restoration.heap = pages.bytesAt({0, pages.reservedBytes()});
  restoration.ranges = {rangeOf(Pages::kScanned),
                        pointerFreeToo ? rangeOf(Pages::kPointerFree) : collect::Range{}};
  restoration.stop = false;
  restoration.running = true;
  // It inherits a mask that keeps the program's signals away from it.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, restore, nullptr) == 0) {
    pthread_detach(thread);
  } else {
    restoration.running = false;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void stopRestoring(bool gone) {
  restoration.stop = true;
  if (gone) restoration.running = false;
}

}  // namespace forkmark::libgc
