#include "libgc/remark.h"

#include "libgc/variables.h"
#include "libgc/verifier.h"
#include "libgc/world.h"
#include "os/clock.h"

namespace forkmark::libgc {
namespace {

constexpr uint64_t kStepNs = 1'000'000;
// Each of these two pieces of work takes about a step.
constexpr size_t kPieceBytes = kMiB / 2;
constexpr size_t kPieceObjects = 4096;
// Rescanning this much is little enough to leave for the pause.
constexpr size_t kFewBytes = kMiB;
// Rescanning this much takes longer than a fork.
constexpr size_t kWorthForkBytes = 8 * kMiB;

}  // namespace

void Remark::arm() {
  written_.beforeFork();
  isArmed_ = true;
  for (Suspects* suspects : state_.suspects()) suspects->startTracking();
  nextOffset_ = 0;
  writtenBytes_ = 0;
  writtenBytesBefore_ = SIZE_MAX;
}

void Remark::disarm() {
  if (!std::exchange(isArmed_, false)) return;
  written_.stop();
  for (Suspects* suspects : state_.suspects()) suspects->stopTracking();
  marker_.reset();
  linkPages_.clear();
  listed_ = std::vector<Extent>();
}

bool Remark::step() {
  const Heap& heap = state_.heap;
  if (!marker_) marker_.emplace(heap, nullptr, [] {});
  marker_->setWorldStopped(false);
  for (const uint64_t endNs = os::monotonicNs() + kStepNs; os::monotonicNs() < endNs;) {
    if (!marker_->finishSome(kPieceObjects) || state_.finalizers.siftSuspects(heap, *marker_) ||
        state_.links.siftSuspects(heap, linkPages_) ||
        state_.longLinks.siftSuspects(heap, linkPages_)) {
      continue;
    }
    if (!listed_.empty()) {
      marker_->rescan(listed_.back());
      listed_.pop_back();
    } else if (written_.goesBySharing()) {
      if (!marker_->rescanPutOff()) return true;
    } else if (nextOffset_ < heap.pages.extentOf(Pages::kScanned).end) {
      const Extent piece{nextOffset_, nextOffset_ + kPieceBytes};
      nextOffset_ = piece.end;
      if (heap.pages.chunkAt(piece.begin).usedPages > 0)
        written_.take(piece, [this](const Extent& run) { rescan(run); });
    } else if (!marker_->rescanPutOff() && endRound()) {
      return true;
    }
  }
  return false;
}

bool Remark::startRoundBySharing(const std::function<bool()>& shareAfresh) {
  if (!state_.threads.stopOthers()) return false;
  size_t bytes = 0;
  written_.takeAll([&](const Extent& run) {
    bytes += run.bytes();
    for (size_t at = run.begin; at < run.end; at += kPageBytes) {
      if (listed_.empty() || listed_.back().end != at || listed_.back().bytes() == kPieceBytes)
        listed_.push_back({at, at});
      listed_.back().end += kPageBytes;
    }
  });
  if (bytes >= (settings.alwaysClones ? kPieceBytes / 8 : kWorthForkBytes) && shareAfresh()) {
    written_.afterFork();
    // That fork has shared the tables' pages too, which the sifting had copied ahead of the pause.
    for (Suspects* suspects : state_.suspects()) suspects->siftAgain();
  } else {
    listed_.clear();
  }
  state_.threads.restartOthers();
  return !listed_.empty();
}

void Remark::rescan(const Extent& offsets) {
  marker_->rescan(offsets);
  writtenBytes_ += offsets.bytes();
}

// True if another round would gain little: not much was written, or hardly less than last time.
bool Remark::endRound() {
  const size_t bytes = std::exchange(writtenBytes_, 0);
  const size_t before = std::exchange(writtenBytesBefore_, bytes);
  nextOffset_ = 0;
  return bytes <= kFewBytes || bytes > before / 4 * 3;
}

Findings Remark::finish(std::vector<Address>& ready) {
  Marker& marker = *marker_;
  marker.setWorldStopped(true);
  // Mark procedures may write, so they come before the pages and the roots are read.
  marker.rescanOpaque(state_.roots.gathered());
  marker.finish();
  written_.takeAll([this](const Extent& run) { rescan(run); });
  marker.rescanPutOff();
  marker.visitRoots(state_.roots.gathered());
  state_.noteUnrootedOpaque();
  state_.finalizers.visitRoots(marker);
  marker.finish();
  if (settings.stress) Verifier(state_, false).check();
  state_.marksAreFinal = true;
  announceMarkEnd();
  written_.allowWrites(linkPages_);
  return state_.condemn(marker, ready);
}

}  // namespace forkmark::libgc
