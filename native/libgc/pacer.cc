#include "libgc/pacer.h"

#include "libgc/variables.h"

namespace forkmark::libgc {
namespace {

constexpr size_t kLeastBudgetBytes = 4 * kMiB;
constexpr size_t kManyFinalizers = 256;
constexpr size_t kLeastStressedBytes = 64 << 10;
// For live data that no mark has seen yet.
constexpr double kUnseenNsPerByte = 0.7;
// A fork is followed by page faults, so a mark must be well over its length to be worth one.
constexpr double kWorthForks = 2;
constexpr double kLeastForkNs = 1.5e6;
// Links wait for this many cycles, or until they alone keep this share of the live bytes.
constexpr size_t kLinkPatience = 16;
constexpr size_t kStressedLinkPatience = 2;
constexpr size_t kLinkedShare = 8;
// A link pass costs much less than a mark in place, so it comes this much sooner.
constexpr size_t kPassEagerness = 2;
// A clone that fails again and again, as when a mark procedure cannot run in one, is tried rarely.
constexpr int kMostFailures = 3;
constexpr int kMarksBetweenTries = 16;

}  // namespace

size_t Pacer::netBytes(const Heap& heap) const {
  const size_t claimed = bytesSinceCapture(heap);
  return claimed - std::min(claimed, returnedSinceCapture(heap));
}

// A finalizer often stands for something scarcer than memory, such as a descriptor. So where a mark
// is cheap, many new ones do away with the least budget.
bool Pacer::finalizersAreDue(const State& state) const {
  return state.finalizers.everAdded() - finalizersAtCapture_ >= kManyFinalizers &&
         budgetBytes_ < kLeastBudgetBytes && netBytes(state.heap) >= budgetBytes_ / 2;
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
  return netBytes(heap) + std::min(wantedBytes, heap.pages.reservedBytes()) >
         times * (std::max(budgetBytes_, settings.expandedBytes / 2) + 8 * kLeastBudgetBytes);
}

bool Pacer::haveWaited(int cycles, size_t linkedBytes, size_t eagerness) const {
  return cycles * eagerness >= (settings.stress ? kStressedLinkPatience : kLinkPatience) ||
         linkedBytes * eagerness > last_.liveBytes / kLinkedShare;
}

bool Pacer::wantsLinkPass() const {
  return !passHasFailed_ &&
         (settings.alwaysClones ||
          haveWaited(cyclesWithOverdueLinks_, last_.shortLinks.bytes, kPassEagerness));
}

bool Pacer::linksAreOverdue() const {
  return haveWaited(cyclesWithOverdueLongLinks_, last_.longLinks.bytes, 1) ||
         (passHasFailed_ && haveWaited(cyclesWithOverdueLinks_, last_.shortLinks.bytes, 1));
}

bool Pacer::prefersClone(const State& state) const {
  if (!settings.forks || linksAreOverdue()) return false;
  if (failures_ >= kMostFailures && marksSinceClone_ < kMarksBetweenTries) return false;
  const double unseenBytes =
      growth_ * static_cast<double>(state.heap.claimedScannedBytes - scannedAtCapture_);
  if (!settings.alwaysClones && finalizersAreDue(state)) return false;
  return settings.alwaysClones ||
         markNs_ + unseenBytes * kUnseenNsPerByte > kWorthForks * std::max(forkNs_, kLeastForkNs);
}

void Pacer::captured(const State& state) {
  const Heap& heap = state.heap;
  finalizersAtCapture_ = state.finalizers.everAdded();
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
  // What only links keep is garbage, and earns the program no room.
  const size_t linkedBytes = findings.shortLinks.bytes + findings.longLinks.bytes;
  budgetBytes_ = (workBytes - std::min(2 * linkedBytes, workBytes / 2)) /
                 std::max<size_t>(GC_free_space_divisor, 1);
  cyclesWithOverdueLinks_ = findings.shortLinks.links > 0 ? cyclesWithOverdueLinks_ + 1 : 0;
  cyclesWithOverdueLongLinks_ = findings.longLinks.links > 0 ? cyclesWithOverdueLongLinks_ + 1 : 0;
  if (inClone) {
    failures_ = 0;
  } else {
    marksSinceClone_++;
    passHasFailed_ = false;
  }
}

}  // namespace forkmark::libgc
