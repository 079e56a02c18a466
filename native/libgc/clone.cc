#include "libgc/clone.h"

#include <sys/mman.h>
#include <unistd.h>

#include "libgc/test_hooks.h"
#include "libgc/variables.h"
#include "os/clock.h"
#include "os/threads.h"

namespace forkmark::libgc {
namespace {

// Each run of empty chunks that is kept from the clone costs two calls in the pause.
constexpr size_t kMostWithheldRuns = 32;

// Set in the clone alone.
constinit Clone::Report* ownReport = nullptr;

void beat() {
  do {
    const uint32_t beats = ownReport->heartbeat.load(std::memory_order_relaxed) + 1;
    ownReport->heartbeat.store(beats, std::memory_order_relaxed);
    if (ownReport->stop != 0 || (beats % 256 == 0 && os::Child::parentGone())) _exit(1);
  } while (test_hooks::sufferCloneFaults());
}

// The clone reads no pointer-free object and no empty chunk. What it does not inherit, the program
// can write with no fault and no copy.
std::vector<Extent> withhold(const Pages& pages) {
  std::vector<Extent> runs = pages.chunksWhere(Pages::kScanned, [](const Pages::Chunk& chunk) {
    return chunk.usedPages == 0 && chunk.dirtyPages > 0;
  });
  std::ranges::sort(runs, std::greater(), &Extent::bytes);
  runs.resize(std::min(runs.size(), kMostWithheldRuns));
  const auto isMapped = [](const Pages::Chunk& chunk) { return chunk.isMapped; };
  for (const Extent& run : pages.chunksWhere(Pages::kPointerFree, isMapped)) runs.push_back(run);
  std::erase_if(runs,
                [&](const Extent& run) { return !os::setInherited(pages.bytesAt(run), false); });
  return runs;
}

}  // namespace

Clone::Clone(State& state, const Plan& plan) {
  const RecordedEdges records(state.heap, state.finalizedOpaque, state.roots.gathered().setAside);
  const RootSet roots = state.roots.copyForClone();
  const size_t opaqueCount = records.count() + state.finalizedOpaque.size();
  mappedBytes_ =
      sizeof(Report) + (state.mostChores() + opaqueCount + roots.ranges.size()) * sizeof(Chore);
  void* shared = mmap(nullptr, mappedBytes_, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (shared == MAP_FAILED) return;
  report_ = new (shared) Report{};
  const auto run = [&] {
    const uint64_t startNs = os::monotonicNs();
    ownReport = report_;
    std::vector<Chore> chores;
    const Outcome outcome = mark(state, plan, records, roots, chores);
    std::ranges::copy(chores, reinterpret_cast<Chore*>(report_ + 1));
    report_->choreCount = chores.size();
    report_->markNs = os::monotonicNs() - startNs;
    report_->outcome = static_cast<uint32_t>(outcome);
    os::wakeWord(report_->outcome);
    if (plan.lingers) linger(1);
    return reportMemory();
  };
  test_hooks::planCloneFaults();
  fork(marker_, state.heap.pages, plan.threadCount, run);
}

bool Clone::forkSuccessor(const Pages& pages) {
  fork(successor_, pages, 1, [this] { return linger(2), reportMemory(); });
  if (successor_->forkError() == 0) dismiss(1);
  return successor_->forkError() == 0;
}

void Clone::fork(std::optional<freeze::MarkingClone>& process, const Pages& pages,
                 size_t threadCount, const std::function<int()>& body) {
  const auto askToStop = [this] { report_->stop = 1, dismiss(); };
  // A thread may end in the middle of a mark, but the first seldom does.
  const os::ForkOptions options{.outlivesThread = os::threadId() != os::processId()};
  const std::vector<Extent> withheld = withhold(pages);
  process.emplace(freeze::MarkingClone::Plan{options, static_cast<uint32_t>(threadCount), body,
                                             report_->heartbeat, askToStop});
  for (const Extent& offsets : withheld) {
    if (!os::setInherited(pages.bytesAt(offsets), true))
      fail("the OS refuses to let a fork inherit the heap again");
  }
}

Clone::~Clone() {
  marker_.reset();
  successor_.reset();
  if (report_ != nullptr) munmap(report_, mappedBytes_);
}

Clone::Outcome Clone::mark(State& state, const Plan& plan, const RecordedEdges& records,
                           const RootSet& roots, std::vector<Chore>& chores) {
  beat();
  for (const Extent& range : rangesNotFrozen(roots.ranges, beat))
    chores.push_back({Chore::kDistrustRoots, range.begin});
  if (!chores.empty()) return Outcome::kRootsNotFrozen;
  // The suspects are the program's to track. Here every entry is looked at.
  for (Suspects* suspects : state.suspects()) suspects->stopTracking();
  Marker marker(state.heap, &records, beat);
  marker.reset(roots);
  report_->hasReset = 1;
  marker.markFrom(roots, plan.threadCount);
  state.markForFinalizers(marker);
  report_->findings =
      plan.beforeRemark ? state.listSuspects(marker, chores) : state.concludeAlone(marker, chores);
  return marker.lacksRecord() ? Outcome::kLacksRecord : Outcome::kMarked;
}

// A program that has gone idle should not keep a clone for good. Without the clone no page is
// shared, so the remark finds every page written, which is slow but right.
void Clone::linger(uint32_t turn) const {
  constexpr int kMostNaps = 100;
  for (int naps = 0; naps < kMostNaps && !os::Child::parentGone(); naps++) {
    const uint32_t dismissed = report_->dismissed;
    if (dismissed >= turn) return;
    report_->heartbeat++;
    os::waitOnWord(report_->dismissed, dismissed, 100'000'000);
  }
}

// The marker is dismissed when its successor starts, so the larger of their figures is the peak.
int Clone::reportMemory() const {
  const uint64_t bytes = settings.logPath != nullptr ? os::unsharedBytes().value_or(0) : 0;
  if (bytes > report_->unsharedBytes) report_->unsharedBytes = bytes;
  return 0;
}

void Clone::dismiss(uint32_t count) {
  if (report_->dismissed.exchange(count) != count) os::wakeWord(report_->dismissed);
}

void Clone::end() {
  marker_->abandon();
  if (successor_) successor_->abandon();
}

void Clone::await(uint64_t timeoutNs) const {
  if (marker_ && marker_->forkError() == 0) os::waitOnWord(report_->outcome, 0, timeoutNs);
}

std::optional<freeze::Failure> Clone::failure() {
  if (!marker_) return {{"ERR_CAPTURE_FAILED", "The capture failed: Cannot allocate memory."}};
  const std::optional<freeze::Failure> failure = marker_->failure();
  return outcome() == Outcome::kPending ? failure : std::nullopt;
}

std::span<const Chore> Clone::chores() const {
  return {reinterpret_cast<const Chore*>(report_ + 1), report_->choreCount};
}

}  // namespace forkmark::libgc
