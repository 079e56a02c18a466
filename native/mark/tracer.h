// One thread's share of a mark: the loop that all collectors spend their time in.
#pragma once

#include <algorithm>
#include <bit>
#include <type_traits>

#include "mark/direct_image.h"
#include "mark/kernels.h"
#include "mark/prefetch.h"
#include "mark/waiting_values.h"
#include "mark/worklist.h"

namespace forkmark::mark {

// The tracer works in batches, by short loops in which no branch depends on the heap. It marks and
// prefetches one batch, and then scans the one before, whose objects have arrived meanwhile.
//
// Batches come from the top of the stack, so the order is roughly depth first. Where refs scatter,
// that would miss the caches for each object. They then wait by block, and each block's objects are
// scanned together. Where the stack holds too few refs for a batch, as along a list, a plain loop
// follows them.
//
// Any word may be garbage. A ref outside the spaces is dropped, and one inside them is scanned no
// further than its block, so garbage can retain objects but cannot lead outside the image.
template <class Image, bool kParallel>
class Tracer {
 public:
  Tracer(const Job& job, Image& image, Worklist& work)
      : job_(job), image_(image), work_(work), kernels_(*job.kernels) {}

  // Takes on what these words name: at most a block of them.
  void visit(const Word* words, size_t count) {
    uint32_t* const top = work_.top;
    for (size_t i = 0; i < count; i++) top[i] = words[i].load(kRelaxed);
    admit(top + count);
  }

  // Scans about `budget` small objects, or as many array elements. False if there was nothing to
  // do.
  bool scan(size_t budget) {
    if (work_.isEmpty()) return false;
    if constexpr (!Image::kIsMapped) {
      if (work_.depth() == 0) work_.top += image_.resume(work_.top, Batch::kSlots);
    }
    budget_ = static_cast<ptrdiff_t>(budget);
    while (budget_ > 0 && hasRefsAtHand()) {
      if constexpr (Image::kIsMapped) {
        if (work_.depth() < kFewRefs && !hasBlockWork()) followFew();
      }
      scanBatches();
    }
    return true;
  }

  // From now on it tells `waiting` of each object that it marks. No other thread may mark
  // meanwhile.
  void wakeInto(WaitingValues& waiting) { values_ = &waiting; }

  // Anything that names no object counts as live, as a small integer must.
  bool isLive(uint32_t ref) const { return !Bounds(job_).admit(ref) || isMarked(ref); }

  bool canGiveAway() const { return work_.depth() > 1 || work_.waiting.any(); }

  // Moves refs out, and returns their number. The oldest on the stack stand for the most work.
  size_t giveAway(uint32_t* refs, size_t most) {
    size_t count = std::min(work_.depth() / 2, most);
    std::copy_n(work_.bottom, count, refs);
    work_.top -= count;
    std::copy_n(work_.top, count, work_.bottom);
    most = std::min(most, work_.waiting.recentCount() / 2);
    while (count < most && work_.waiting.block()) {
      count += work_.waiting.take(refs + count, most - count);
    }
    return count;
  }

  void take(const uint32_t* refs, size_t count) { work_.top = std::copy_n(refs, count, work_.top); }

 private:
  using Marks = std::atomic<uint64_t>;
  static_assert(std::endian::native == std::endian::little, "Marks are read in several widths.");

  static constexpr size_t kFewRefs = 4;

  Marks* marks() const { return reinterpret_cast<Marks*>(job_.marks); }
  bool isMarked(uint32_t ref) const {
    return (marks()[ref / 64].load(kRelaxed) >> ref % 64 & 1) != 0;
  }

  // Sets these marks, and returns those that this call set.
  template <class Bits>
  static Bits claim(std::atomic<Bits>& word, Bits bits) {
    const Bits before = word.load(kRelaxed);
    if constexpr (kParallel) {
      return (bits & ~before) == 0 ? 0 : bits & ~word.fetch_or(bits, kRelaxed);
    }
    word.store(before | bits, kRelaxed);
    return bits & ~before;
  }

  // One thread goes by bytes, since neighbours in a word would each wait for the other's store.
  static bool claimOne(Word* marks, uint32_t ref) {
    if constexpr (kParallel) {
      Word& word = marks[ref / 32];
      const uint32_t bit = 1U << ref % 32;
      return (word.load(kRelaxed) & bit) == 0 && (word.fetch_or(bit, kRelaxed) & bit) == 0;
    }
    return claim<uint8_t>(reinterpret_cast<std::atomic<uint8_t>*>(marks)[ref / 8], 1U << ref % 8) !=
           0;
  }

  // An image that is not mapped serves its blocks itself, once the stack is empty.
  bool hasBlockWork() const {
    return Image::kIsMapped && (work_.nextClaimed != work_.endClaimed || work_.waiting.any());
  }
  bool hasRefsAtHand() const { return work_.depth() > 0 || hasBlockWork(); }

  // Goes depth first until the stack fills, or a wide object comes to its top.
  void followFew() {
    if (values_ != nullptr) return;
    // Members are copied to locals, because the compiler reloads them after every atomic access.
    const Image image = image_;
    const Spaces spaces = job_.objects;
    const ScanEntry* const scan = job_.scan;
    Word* const marks = job_.marks;
    const uint32_t* const bottom = work_.bottom;
    uint32_t* top = work_.top;
    ptrdiff_t budget = budget_;
    // The next ref stays out of the stack, which would lengthen the chain of loads along a list.
    uint32_t ref = *--top;
    for (; budget > 0 && top < bottom + kFewRefs; budget--) {
      const size_t how = ref < spaces.end ? scan[ref >> Layout::BlockShift].load(kRelaxed) : 0;
      if (how > Batch::kMostSmall || how > image.reach(ref)) break;
      const Word* const words = image.at(ref);
      const bool isNew = claimOne(marks, std::exchange(ref, 0));
      for (size_t i = isNew ? how : 0; i-- > 0;) {
        const uint32_t child = words[i].load(kRelaxed);
        if (child == 0) continue;
        if (!spaces.hold(child)) [[unlikely]] {
          if (child >= job_.dataBegin && child < job_.dataEnd) claimOne(marks, child);
          continue;
        }
        if (ref != 0) *top++ = ref;
        ref = child;
      }
      if (ref != 0) continue;
      if (top == bottom) break;
      ref = *--top;
    }
    if (ref != 0) *top++ = ref;
    work_.top = top;
    budget_ = budget;
  }

  void scanBatches() {
    Batch* due = &batches_[0];
    Batch* ahead = &batches_[1];
    do {
      fill(*ahead);
      scanBatch(*due, *ahead);
      std::swap(due, ahead);
    } while (budget_ > 0 && (work_.depth() + due->count >= kFewRefs || hasBlockWork()));
    scanBatch(*due, *ahead);
  }

  void fill(Batch& batch) {
    if (work_.depth() < Batch::kSlots / 2 && hasBlockWork()) fillByBlock(batch);
    if (batch.count < Batch::kSlots) fillFromStack(batch);
  }

  void fillFromStack(Batch& batch) {
    const size_t count = std::min(work_.depth(), Batch::kSlots - batch.count);
    const uint32_t* const popped = work_.top -= count;
    Word* const marks = job_.marks;
    uint64_t claimed = 0;
    for (size_t i = count; i-- > 0;) {
      claimed *= 2;
      if constexpr (!Image::kIsMapped) {
        if (isMarked(popped[i]) || image_.defer(popped[i])) continue;
      }
      claimed += claimOne(marks, popped[i]) ? 1 : 0;
    }
    budget_ -= static_cast<ptrdiff_t>(count / 2 + 1);
    append(batch, popped, claimed);
  }

  void fillByBlock(Batch& batch) {
    for (size_t tries = 0; batch.count < Batch::kSlots && tries < Batch::kSlots; tries++) {
      if (work_.nextClaimed == work_.endClaimed && !claimBlock()) return;
      const size_t left = work_.endClaimed - work_.nextClaimed;
      const size_t count = std::min(left, Batch::kSlots - batch.count);
      if (count > 0) append(batch, work_.nextClaimed, ~uint64_t{0} >> (64 - count));
      work_.nextClaimed += count;
    }
  }

  // Marks all that waits in the next block. False if nothing waits.
  bool claimBlock() {
    const std::optional<uint32_t> block = work_.waiting.block();
    if (!block) return false;
    WaitingRefs::BlockBits bits = work_.waiting.takeAll();
    Marks* const words = marks() + *block * bits.size();
    for (size_t i = 0; i < bits.size(); i++) bits[i] = claim(words[i], bits[i]);
    work_.nextClaimed = work_.claimed;
    work_.endClaimed = kernels_.expand(bits, *block << Layout::BlockShift, work_.claimed);
    budget_ -= 8;
    return true;
  }

  // Adds the chosen refs, which this thread has just marked.
  void append(Batch& batch, const uint32_t* refs, uint64_t chosen) {
    bool hasLargeArray = false;
    if constexpr (Image::kIsMapped) {
      hasLargeArray = kernels_.append(job_, image_.base(), refs, chosen, batch);
    } else {
      hasLargeArray = batch.append(job_, image_, refs, chosen);
    }
    // If `refs` have just left the stack, a push here overwrites only one that has been read.
    for (; (hasLargeArray || values_ != nullptr) && chosen != 0; chosen &= chosen - 1) {
      const uint32_t ref = refs[std::countr_zero(chosen)];
      if (values_ != nullptr) values_->wake(ref);
      pushNextBlock(ref);
    }
  }

  // A large array is a chain of blocks, so that no step is long and threads can share it.
  void pushNextBlock(uint32_t ref) {
    const uint32_t next = (ref | (Layout::BlockGranules - 1)) + 1;
    if (job_.objects.hold(next) &&
        job_.scan[ref >> Layout::BlockShift].load(kRelaxed) >= Scan::ArrayHead &&
        job_.scan[next >> Layout::BlockShift].load(kRelaxed) == Scan::ArrayTail) {
      *work_.top++ = next;
    }
  }

  void scanBatch(Batch& due, const Batch& ahead) {
    constexpr size_t kMostAtOnce = 1024;
    for (size_t slot = due.count; slot < ahead.count; slot++) prefetch(ahead.words[slot]);
    for (size_t slot = 0; slot < due.count;) {
      uint32_t* const found = kernels_.gather(due, ahead, slot, work_.top, work_.top + kMostAtOnce);
      budget_ -= (found - work_.top) / 4;
      admit(found);
    }
    due.count = 0;
  }

  // Takes on the words between the top of the stack and `end`.
  void admit(const uint32_t* end) {
    uint32_t* const found = work_.top;
    work_.top = kernels_.filter(job_, found, end);
    if (Image::kIsMapped && ++admissions_ % 8 == 0) sampleScatter({found, work_.top});
    const size_t kept = depthToKeep();
    if (work_.depth() <= kept) return;
    work_.waiting.addSoon({work_.bottom + kept, work_.top});
    work_.top = work_.bottom + kept;
  }

  // Waiting by block serves a ref well if it lies far from its neighbour, or is marked already,
  // since the bitmap drops repeats at no cost.
  void sampleScatter(std::span<const uint32_t> refs) {
    constexpr uint32_t kSample = 16;
    if (refs.size() <= kSample) return;
    uint32_t served = 0;
    for (size_t i = 0; i < kSample; i++) {
      const bool isFar = (refs[i] ^ refs[i + 1]) >> (Layout::BlockShift + Layout::ChunkShift) != 0;
      served += isFar || isMarked(refs[i]) ? 1 : 0;
    }
    work_.scatter = (7 * work_.scatter + served * (256 / kSample)) / 8;
  }

  // Until many refs wait, the stack keeps enough for its batches, and the surplus gathers.
  size_t depthToKeep() const {
    const Thresholds& thresholds = job_.thresholds;
    if (work_.scatter < thresholds.scatter) return thresholds.mostDepth;
    return work_.waiting.recentCount() < thresholds.manyRefs ? 4 * Batch::kSlots : 0;
  }

  const Job& job_;
  Image& image_;
  Worklist& work_;
  const Kernels kernels_;
  // Both are empty between scans.
  std::array<Batch, 2> batches_;
  WaitingValues* values_ = nullptr;
  ptrdiff_t budget_ = 0;
  size_t admissions_ = 0;
};

}  // namespace forkmark::mark
