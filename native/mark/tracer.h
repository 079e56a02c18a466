// One thread's share of a mark: the loop that all collectors spend their time in.
#pragma once

#include <algorithm>
#include <bit>
#include <type_traits>

#include "mark/courier.h"
#include "mark/direct_image.h"
#include "mark/kernels.h"
#include "mark/mark_bits.h"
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
      : job_(job), image_(image), work_(work), kernels_(*job.kernels), marks_(job) {}

  // For one thread among several.
  Tracer(const Job& job, Image& image, Worklist& work, Courier& courier,
         SharedMarkBits::Locks& locks)
      : job_(job),
        image_(image),
        work_(work),
        courier_(&courier),
        kernels_(*job.kernels),
        marks_(job, locks) {}

  // Takes on what these words name: at most a block of them.
  void visit(const Word* words, size_t count) {
    uint32_t* const top = work_.top;
    for (size_t i = 0; i < count; i++) top[i] = words[i].load(kRelaxed);
    admit(top + count);
  }

  // Scans about `budget` small objects, or as many array elements. False if there was nothing to
  // do, and only then are all of this thread's marks sure to be set.
  bool scan(size_t budget) {
    if constexpr (kParallel) courier_->exchange();
    if (work_.isEmpty()) {
      marks_.publish();
      return false;
    }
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
  bool isLive(uint32_t ref) const { return !Bounds(job_).admit(ref) || marks_.has(ref); }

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
  static constexpr size_t kFewRefs = 4;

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
    const uint32_t* const bottom = work_.bottom;
    uint32_t* top = work_.top;
    ptrdiff_t budget = budget_;
    // The next ref stays out of the stack, which would lengthen the chain of loads along a list.
    uint32_t ref = *--top;
    for (; budget > 0 && top < bottom + kFewRefs; budget--) {
      const size_t how = ref < spaces.end ? scan[ref >> Layout::BlockShift].load(kRelaxed) : 0;
      if (how > Batch::kMostSmall || how > image.reach(ref)) break;
      const Word* const words = image.at(ref);
      const bool isNew = marks_.claim(std::exchange(ref, 0));
      for (size_t i = isNew ? how : 0; i-- > 0;) {
        const uint32_t child = words[i].load(kRelaxed);
        if (child == 0) continue;
        if (!spaces.hold(child)) [[unlikely]] {
          if (child >= job_.dataBegin && child < job_.dataEnd) marks_.claim(child);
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
    uint64_t claimed = 0;
    if constexpr (Image::kIsMapped) {
      claimed = marks_.claimEach({popped, count});
    } else {
      for (size_t i = count; i-- > 0;) {
        const uint32_t ref = popped[i];
        const bool isNew = !marks_.has(ref) && !image_.defer(ref) && marks_.claim(ref);
        claimed = 2 * claimed + (isNew ? 1 : 0);
      }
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
    marks_.claimBlock(*block, bits);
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
    const std::span<const uint32_t> surplus{work_.bottom + kept, work_.top};
    if constexpr (kParallel) {
      courier_->post(surplus);
    } else {
      work_.waiting.addSoon(surplus);
    }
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
      served += isFar || marks_.has(refs[i]) ? 1 : 0;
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
  Courier* const courier_ = nullptr;
  const Kernels kernels_;
  std::conditional_t<kParallel, SharedMarkBits, SoleMarkBits> marks_;
  // Both are empty between scans.
  std::array<Batch, 2> batches_;
  WaitingValues* values_ = nullptr;
  ptrdiff_t budget_ = 0;
  size_t admissions_ = 0;
};

}  // namespace forkmark::mark
