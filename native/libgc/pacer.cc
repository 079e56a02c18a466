#include "libgc/pacer.h"

#include "libgc/variables.h"

namespace forkmark::libgc {
namespace {

constexpr size_t kLeastBudgetBytes = 4 * kMiB;
constexpr size_t kLeastStressedBytes = 64 << 10;
constexpr size_t kManyFinalizers = 256;
// Finalizers are dense if there is one for this many bytes, as by Boehm's default.
constexpr size_t kBytesPerFinalizer = 10'000;
// Dense finalizers can bring a cycle forward to this share of its budget.
constexpr size_t kFinalizedShare = 8;
// A mark is expected to take this long over live data that no mark has seen yet.
constexpr double kUnseenNsPerByte = 0.7;
// A fork is followed by page faults, so a mark must be well over its length to be worth one.
constexpr double kWorthForks = 2;
constexpr double kLeastForkNs = 1.5e6;
// Watched finalizers need remarks, whose pauses and faults multiply that length.
constexpr double kWorthWithRemark = 2.5;
// Up to this size a heap is quick to mark, and its finalizers matter more than that pause.
constexpr size_t kSmallHeapBytes = 32 * kMiB;
constexpr double kLeastParallelNs = 1e6;
// Dead links wait for this many cycles, unless they keep a finalizer or this share of the heap.
constexpr int kLinkPatience = 8;
constexpr size_t kLinkedShare = 16;
// Up to this many watched finalizers wait, for this many cycles.
constexpr size_t kFewFinalizers = 8;
constexpr int kFinalizerPatience = 3;
// Only a cycle that keeps dead links measures what they cost, so one is let through after this
// many.
constexpr int kRemarksInARow = 7;
// A clone that fails again and again is tried rarely.
constexpr int kMostFailures = 3;
constexpr int kMarksBetweenTries = 16;

}  // namespace

size_t Pacer::netBytes(const Heap& heap) const {
  const size_t claimed = bytesSinceCapture(heap);
  const size_t returned = heap.returnedBytes + heap.outsideFreedBytes - atCapture_.returned;
  return claimed - std::min(claimed, returned);
}

// A finalizer often stands for something scarcer than memory, such as a descriptor. So, like Boehm,
// this collects rather than grow the heap for them, unless the last cycle found few to be dead.
bool Pacer::finalizersAreDue(const State& state) const {
  const size_t added = state.finalizers.everAdded() - atCapture_.finalizersAdded;
  const size_t bytes = netBytes(state.heap);
  if (added < kManyFinalizers || added * kBytesPerFinalizer < bytes) return false;
  const size_t addedBefore = atCapture_.finalizersAdded - atCaptureBefore_.finalizersAdded;
  const size_t queued = state.finalizers.everQueued() - atCapture_.finalizersQueued;
  if (addedBefore >= kManyFinalizers && 4 * queued < addedBefore) return false;
  const Pages& pages = state.heap.pages;
  const bool hasRoom = pages.heldBytes() - pages.usedBytes() > budgetBytes_ / kFinalizedShare;
  return bytes >= budgetBytes_ / (hasRoom ? 2 : kFinalizedShare) &&
         (!hasRoom || budgetBytes_ < kLeastBudgetBytes);
}

bool Pacer::finalizersAreUrgent(const State& state) const {
  return !settings.alwaysClones && state.heap.pages.usedBytes() <= kSmallHeapBytes &&
         finalizersAreDue(state);
}

bool Pacer::isDue(const State& state, size_t wantedBytes) const {
  const Heap& heap = state.heap;
  const size_t bytes = netBytes(heap) + wantedBytes;
  // A program that makes room first, as Nix does, may count on no cycle while it sets itself up.
  if (heap.claimedBytes < std::min(settings.expandedBytes, kMiB)) return false;
  if (settings.stress) return bytes >= std::max(kLeastStressedBytes, last_.liveBytes / 16);
  const size_t usedBytes = heap.pages.usedBytes() + wantedBytes;
  // Half of the room under a limit is left for what is allocated during the mark.
  const size_t roomBytes = settings.maxBytes - std::min(settings.maxBytes, last_.liveBytes);
  if (bytes >= std::max(roomBytes / 2, kLeastStressedBytes)) return true;
  return (bytes >= std::max(budgetBytes_, kLeastBudgetBytes) || finalizersAreDue(state)) &&
         usedBytes >= settings.expandedBytes;
}

bool Pacer::isOutrun(const Heap& heap, size_t wantedBytes, size_t times) const {
  return netBytes(heap) + std::min(wantedBytes, heap.pages.spaceBytes()) >
         times * (std::max(budgetBytes_, settings.expandedBytes / 2) + 8 * kLeastBudgetBytes);
}

double Pacer::expectedMarkNs(const Heap& heap) const {
  const size_t newBytes = heap.claimedScannedBytes - atCapture_.claimedScanned;
  return markNs_ + growth_ * static_cast<double>(newBytes) * kUnseenNsPerByte;
}

// A few watched finalizers can wait, as the one that Guile registers afresh for each cycle can.
// The others need a remark only to have dead links cleared before them.
bool Pacer::wantsRemark(const State& state) const {
  const size_t added = state.finalizers.everAdded() - atCapture_.finalizersAdded;
  if (remarksOwed_ > 0) return true;
  if (!state.finalizersAreWatched()) return last_.readyFinalizers > 0 && last_.deadLinks > 0;
  return std::max(added, last_.readyFinalizers) > kFewFinalizers ||
         cyclesWithReadyFinalizers_ >= (settings.alwaysClones ? 1 : kFinalizerPatience);
}

bool Pacer::wantsParallelMark(const State& state) const {
  return (settings.alwaysClones && settings.markers != 0) ||
         expectedMarkNs(state.heap) > kLeastParallelNs;
}

std::optional<InPlace> Pacer::whyInPlace(const State& state) const {
  if (!settings.forks) return InPlace{"requested", "The collector is stw."};
  if (settings.needsMarksInPlace != nullptr) return InPlace{"unsafe", settings.needsMarksInPlace};
  if (failuresInARow_ >= kMostFailures && marksSinceClone_ < kMarksBetweenTries)
    return InPlace{"failed", "The last clones have all failed."};
  if (settings.alwaysClones) return std::nullopt;
  const bool needsRemarks = state.finalizersAreWatched() && state.finalizers.count() > 0;
  const double worthNs =
      kWorthForks * std::max(forkNs_, kLeastForkNs * (needsRemarks ? kWorthWithRemark : 1));
  if (expectedMarkNs(state.heap) <= worthNs || finalizersAreUrgent(state))
    return InPlace{"cheap", "The mark is too short to be worth a fork."};
  return std::nullopt;
}

void Pacer::captured(const State& state) {
  const Heap& heap = state.heap;
  atCaptureBefore_ = atCapture_;
  atCapture_ = {.claimed = heap.claimedBytes + heap.outsideBytes,
                .claimedScanned = heap.claimedScannedBytes,
                .returned = heap.returnedBytes + heap.outsideFreedBytes,
                .explicitlyFreed = heap.explicitlyFreedBytes + heap.outsideFreedBytes,
                .swept = heap.sweptBytes,
                .finalizersAdded = state.finalizers.everAdded(),
                .finalizersQueued = state.finalizers.everQueued()};
}

// One slow fork may be chance, and would keep every later mark in place.
void Pacer::forked(uint64_t captureNs) {
  forkNs_ = std::min(static_cast<double>(captureNs), 2 * std::max(forkNs_, kLeastForkNs));
  marksSinceClone_ = 0;
}

// The budget is Boehm's, so that its divisor means the same here: the work of a mark, over that.
void Pacer::marked(const Findings& findings, uint64_t markNs, bool inClone, bool clearsLinks) {
  const double grownBytes =
      static_cast<double>(findings.scannedBytes) - static_cast<double>(last_.scannedBytes);
  const size_t newBytes = atCapture_.claimedScanned - atCaptureBefore_.claimedScanned;
  growth_ = std::clamp(grownBytes / static_cast<double>(newBytes + 1), 0.0, 1.0);
  markNs_ = static_cast<double>(markNs);
  last_ = findings;
  const size_t workBytes = 2 * findings.scannedBytes +
                           (findings.liveBytes - findings.scannedBytes) / 4 + findings.rootBytes;
  // What only links keep is garbage, and earns the program no room.
  budgetBytes_ = (workBytes - std::min(2 * findings.linkedBytes, workBytes / 2)) /
                 std::max<size_t>(GC_free_space_divisor, 1);
  inClone ? void(failuresInARow_ = 0) : void(marksSinceClone_++);

  cyclesWithReadyFinalizers_ =
      findings.readyFinalizers > 0 && !clearsLinks ? cyclesWithReadyFinalizers_ + 1 : 0;
  cyclesWithDeadLinks_ = findings.deadLinks > 0 && !clearsLinks ? cyclesWithDeadLinks_ + 1 : 0;
  remarksOwed_ = findings.deadLinks > 0 ? std::max(remarksOwed_ - 1, 0) : 0;
  if (cyclesWithDeadLinks_ == 0) return;
  if (settings.alwaysClones || cyclesWithDeadLinks_ >= kLinkPatience) {
    remarksOwed_ = settings.alwaysClones ? 2 : 1;
  } else if (findings.linkedFinalizers > 0 ||
             findings.linkedBytes > findings.liveBytes / kLinkedShare) {
    remarksOwed_ = kRemarksInARow;
  }
}

}  // namespace forkmark::libgc
