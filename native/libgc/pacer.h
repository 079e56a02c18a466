#pragma once

#include "libgc/state.h"

namespace forkmark::libgc {

// When a cycle starts, and whether it marks in a clone.
class Pacer {
 public:
  bool isDue(const State& state, size_t wantedBytes) const;
  bool prefersClone(const State& state) const;
  // Whether so much has been allocated during the mark that the program should wait for it a
  // little, or `times` as much.
  bool isOutrun(const Heap& heap, size_t wantedBytes, size_t times = 1) const;
  // The free memory that is worth keeping from the OS.
  size_t keptBytes() const { return 2 * budgetBytes_; }
  size_t bytesSinceCapture(const Heap& heap) const { return heap.claimedBytes - claimedAtCapture_; }
  size_t returnedSinceCapture(const Heap& heap) const {
    return heap.returnedBytes - returnedAtCapture_;
  }
  size_t sweptSinceCapture(const Heap& heap) const { return heap.sweptBytes - sweptAtCapture_; }
  // The next clone's mark is followed by a link pass.
  bool wantsLinkPass() const;
  // The next cycle marks in place, for links that no pass can clear.
  bool linksAreOverdue() const;

  void captured(const State& state);
  void forked(uint64_t captureNs);
  void cloneFailed() { failures_++; }
  void linkPassFailed() { passHasFailed_ = true; }
  void linksCleared() { cyclesWithOverdueLinks_ = 0; }
  void marked(const Findings& findings, uint64_t markNs, bool inClone);

 private:
  size_t netBytes(const Heap& heap) const;
  bool finalizersAreDue(const State& state) const;
  bool haveWaited(int cycles, size_t linkedBytes, size_t eagerness) const;

  Findings last_{};
  // What may be allocated from one capture to the next.
  size_t budgetBytes_ = 0;
  size_t claimedAtCapture_ = 0;
  size_t returnedAtCapture_ = 0;
  size_t sweptAtCapture_ = 0;
  size_t finalizersAtCapture_ = 0;
  size_t scannedAtCapture_ = 0;
  size_t scannedBeforeCapture_ = 0;
  // The share of new scanned bytes by which the live ones last grew.
  double growth_ = 1;
  double markNs_ = 0;
  double forkNs_ = 0;
  int cyclesWithOverdueLinks_ = 0;
  int cyclesWithOverdueLongLinks_ = 0;
  // Since the last mark in place.
  bool passHasFailed_ = false;
  // In a row, and the marks in place since the last.
  int failures_ = 0;
  int marksSinceClone_ = 0;
};

}  // namespace forkmark::libgc
