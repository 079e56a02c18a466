#pragma once

#include "libgc/log.h"
#include "libgc/state.h"

namespace forkmark::libgc {

// Decides when a cycle starts, where it marks, and whether it has a remark.
class Pacer {
 public:
  bool isDue(const State& state, size_t wantedBytes) const;
  // Why the next mark is not worth a clone, if it is not.
  std::optional<InPlace> whyInPlace(const State& state) const;
  bool wantsRemark(const State& state) const;
  bool wantsParallelMark(const State& state) const;
  // Whether so much has been allocated during the mark that the program should wait for it a
  // little, or `times` as much.
  bool isOutrun(const Heap& heap, size_t wantedBytes, size_t times = 1) const;
  // Whether dead finalizable objects are piling up so fast that the program should wait for a mark.
  bool finalizersAreUrgent(const State& state) const;
  // The free memory that is worth keeping from the OS.
  size_t keptBytes(const Heap& heap) const { return 2 * budgetBytes_ + netBytes(heap); }

  size_t bytesSinceCapture(const Heap& heap) const {
    return heap.claimedBytes + heap.outsideBytes - atCapture_.claimed;
  }
  size_t freedSinceCapture(const Heap& heap) const {
    return heap.explicitlyFreedBytes + heap.outsideFreedBytes - atCapture_.explicitlyFreed;
  }
  size_t sweptSinceCapture(const Heap& heap) const { return heap.sweptBytes - atCapture_.swept; }

  void captured(const State& state);
  void forked(uint64_t captureNs);
  void cloneFailed() { failuresInARow_++; }
  // `clearsLinks` is true of a mark in place, and of one that a remark follows.
  void marked(const Findings& findings, uint64_t markNs, bool inClone, bool clearsLinks);

 private:
  // The heap's running totals at one instant.
  struct Totals {
    size_t claimed;
    size_t claimedScanned;
    size_t returned;
    size_t explicitlyFreed;
    size_t swept;
    size_t finalizersAdded;
    size_t finalizersQueued;
  };

  size_t netBytes(const Heap& heap) const;
  bool finalizersAreDue(const State& state) const;
  double expectedMarkNs(const Heap& heap) const;

  Findings last_{};
  // What may be allocated from one capture to the next.
  size_t budgetBytes_ = 0;
  Totals atCapture_{};
  Totals atCaptureBefore_{};
  // The share of new scanned bytes by which the live ones last grew.
  double growth_ = 1;
  double markNs_ = 0;
  double forkNs_ = 0;
  // Cycles in a row that found dead links and could not clear them.
  int cyclesWithDeadLinks_ = 0;
  // Cycles in a row that found finalizers ready and had no remark.
  int cyclesWithReadyFinalizers_ = 0;
  // How many of the next cycles are to clear links.
  int remarksOwed_ = 0;
  // Clones that have failed since the last that did not.
  int failuresInARow_ = 0;
  // Marks done in place since the last clone.
  int marksSinceClone_ = 0;
};

}  // namespace forkmark::libgc
