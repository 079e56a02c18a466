#include "libgc/clone.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "freeze/huge_pages.h"
#include "libgc/test_hooks.h"
#include "libgc/variables.h"
#include "os/clock.h"
#include "os/threads.h"

namespace forkmark::libgc {
namespace {

// Set in the clone alone.
constinit Clone::Report* ownReport = nullptr;

void beat() {
  do {
    const uint32_t beats = ownReport->heartbeat.load(std::memory_order_relaxed) + 1;
    ownReport->heartbeat.store(beats, std::memory_order_relaxed);
    if (ownReport->stop != 0 || (beats % 256 == 0 && os::Child::parentGone())) _exit(1);
  } while (test_hooks::sufferCloneFaults());
}

struct Restoration {
  std::atomic<bool> running;
  std::atomic<bool> stop;
  std::array<os::Bytes, 2> ranges;
};
constinit Restoration restoration{};

void* restore(void* /*nothing*/) {
  os::becomeBackground("forkmark-pager");
  // This opens a file, whose number must not be one that the program is about to use or close.
  if (os::child_detail::takeEmptyDescriptorTable()) {
    for (const os::Bytes range : restoration.ranges)
      freeze::unprotectPages(range, restoration.stop);
  }
  for (const os::Bytes range : restoration.ranges) freeze::rejoinHugePages(range, restoration.stop);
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
  if (shared == MAP_FAILED) return;
  report_ = new (shared) Report{};
  const Pages& pages = state.heap.pages;
  const os::Bytes pointerFree = pages.bytesAt({pages.reservedBytes() / 2, pages.reservedBytes()});
  const bool withheld = !needsPointerFreeSpace(state) && os::setInherited(pointerFree, false);
  test_hooks::planCloneFaults();
  // A thread may end in the middle of a mark, but the first seldom does.
  const os::ForkOptions options{.outlivesThread = os::threadId() != os::processId()};
  marker_.emplace(freeze::MarkingClone::Plan{options, 1, [&] { return run(state, marking); },
                                             report_->heartbeat, [this] { report_->stop = 1; }});
  if (withheld && !os::setInherited(pointerFree, true))
    fail("the OS refuses to let a fork inherit the heap again");
}

Clone::~Clone() {
  marker_.reset();
  if (report_ != nullptr) munmap(report_, mappedBytes_);
}

int Clone::run(State& state, State::Marking marking) {
  const uint64_t startNs = os::monotonicNs();
  ownReport = report_;
  // A mark procedure may call in, and must not take this for a child of the program.
  *state.isSettledIn = 1;
  beat();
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
  if (marker_ && marker_->forkError() == 0) os::waitOnWord(report_->done, 0, timeoutNs);
}

std::optional<Failure> Clone::failure() {
  if (!marker_) return Failure{"ERR_CAPTURE_FAILED", "The capture failed: Cannot allocate memory."};
  const std::optional<Failure> failure = marker_->failure();
  return isDone() ? std::nullopt : failure;
}

std::span<const Chore> Clone::chores() const {
  return {reinterpret_cast<const Chore*>(report_ + 1), report_->choreCount};
}

void restorePagesSoon(const Pages& pages, bool pointerFreeToo) {
  if (restoration.running) return;
  restoration.ranges = {
      pages.bytesAt(pages.extentOf(Pages::kScanned)),
      pages.bytesAt(pointerFreeToo ? pages.extentOf(Pages::kPointerFree) : Extent{})};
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
