#include "libgc/pacer.h"

#include "libgc/variables.h"

namespace forkmark::libgc {
namespace {

constexpr size_t kLeastBudgetBytes = 4 * kMiB;
constexpr size_t kLeastStressedBytes = 64 << 10;
// For live data that no mark has seen yet.
constexpr double kUnseenNsPerByte = 0.7;
// A fork is followed by page faults, so a mark must be well over its length to be worth one.
constexpr double kWorthForks = 2;
constexpr double kLeastForkNs = 1.5e6;
// Links wait for this many cycles, or until they alone keep this share of the live bytes.
constexpr int kLinkPatience = 16;
constexpr int kStressedLinkPatience = 2;
constexpr size_t kLinkedShare = 8;
// A clone that fails again and again, as when a mark procedure cannot run in one, is tried rarely.
constexpr int kMostFailures = 3;
constexpr int kMarksBetweenTries = 16;

}  // namespace

size_t Pacer::netBytes(const Heap& heap) const {
  const size_t claimed = bytesSinceCapture(heap);
  return claimed - std::min(claimed, returnedSinceCapture(heap));
}

bool Pacer::isDue(const Heap& heap, size_t wantedBytes) const {
  const size_t bytes = netBytes(heap) + wantedBytes;
  // A program that makes room first, as Nix does, may count on no cycle while it sets itself up.
  if (heap.claimedBytes < std::min(settings.expandedBytes, kMiB)) return false;
  if (settings.stress) return bytes >= std::max(kLeastStressedBytes, last_.liveBytes / 16);
  const size_t usedBytes = heap.pages.usedBytes() + wantedBytes;
  // Half of the room under a limit is left for what is allocated during the mark.
  const size_t roomBytes = settings.maxBytes - std::min(settings.maxBytes, last_.liveBytes);
  if (bytes >= std::max(roomBytes / 2, kLeastStressedBytes)) return true;
  return bytes >= std::max(budgetBytes_, kLeastBudgetBytes) && usedBytes >= settings.expandedBytes;
}

bool Pacer::isOutrun(const Heap& heap) const {
  return netBytes(heap) >
         std::max(budgetBytes_, settings.expandedBytes / 2) + 8 * kLeastBudgetBytes;
}

bool Pacer::linksAreOverdue() const {
  return cyclesWithOverdueLinks_ >= (settings.stress ? kStressedLinkPatience : kLinkPatience) ||
         (cyclesWithOverdueLinks_ > 0 && last_.linkedBytes > last_.liveBytes / kLinkedShare);
}

bool Pacer::prefersClone(const Heap& heap) const {
  if (!settings.forks || linksAreOverdue()) return false;
  if (failures_ >= kMostFailures && marksSinceClone_ < kMarksBetweenTries) return false;
  const double unseenBytes =
      growth_ * static_cast<double>(heap.claimedScannedBytes - scannedAtCapture_);
  return settings.alwaysClones ||
         markNs_ + unseenBytes * kUnseenNsPerByte > kWorthForks * std::max(forkNs_, kLeastForkNs);
}

void Pacer::captured(const Heap& heap) {
  claimedAtCapture_ = heap.claimedBytes;
  returnedAtCapture_ = heap.returnedBytes;
  sweptAtCapture_ = heap.sweptBytes;
  scannedBeforeCapture_ = heap.claimedScannedBytes - scannedAtCapture_;
  scannedAtCapture_ = heap.claimedScannedBytes;
}

// One slow fork may be chance, and would keep every later mark in place.
void Pacer::forked(uint64_t captureNs) {
  forkNs_ = std::min(static_cast<double>(captureNs), 2 * std::max(forkNs_, kLeastForkNs));
  marksSinceClone_ = 0;
}

// The budget is Boehm's, so that its divisor means the same here: the work of a mark, over that.
void Pacer::marked(const Findings& findings, uint64_t markNs, bool inClone) {
  const double grownBytes =
      static_cast<double>(findings.scannedBytes) - static_cast<double>(last_.scannedBytes);
  growth_ = std::clamp(grownBytes / static_cast<double>(scannedBeforeCapture_ + 1), 0.0, 1.0);
  markNs_ = static_cast<double>(markNs);
  last_ = findings;
  const size_t workBytes = 2 * findings.scannedBytes +
                           (findings.liveBytes - findings.scannedBytes) / 4 + findings.rootBytes;
  budgetBytes_ = workBytes / std::max<size_t>(GC_free_space_divisor, 1);
  cyclesWithOverdueLinks_ = findings.overdueLinks > 0 ? cyclesWithOverdueLinks_ + 1 : 0;
  if (inClone) {
    failures_ = 0;
  } else {
    marksSinceClone_++;
  }
}

}  // namespace forkmark::libgc
