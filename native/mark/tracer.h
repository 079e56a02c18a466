// One thread's share of a mark: the loop that all collectors spend their time in.
#pragma once

#include <algorithm>

#include "mark/job.h"

namespace forkmark::mark {

// Objects scanned together. Their cache misses overlap, which is what makes scattered heaps fast.
inline constexpr size_t kBatch = 128;
// An object is marked when it is pushed, so a stack holds each at most once, plus this much.
inline constexpr size_t kStackSlack = 4 * kBatch + 2 * size_t{Layout::BlockWords};

// Works in two passes that have no branch on the data: gather the non-null refs of a batch of
// objects above the top of the stack, then mark those and keep the ones that were new.
//
// Any word may be garbage. A ref outside the spaces is dropped, and one inside them is scanned no
// further than its block, so garbage can retain objects but cannot lead outside the image.
template <class Image, bool kParallel>
class Tracer {
 public:
  Tracer(const Job& job, Image& image, uint32_t* stack)
      : job_(job), image_(image), bottom_(stack), top_(stack), deepest_(stack) {}

  size_t depth() const { return static_cast<size_t>(top_ - bottom_); }
  size_t deepestBytes() const { return static_cast<size_t>(deepest_ - bottom_) * sizeof *top_; }

  // Marks what these words name: at most a block of them.
  void visit(const Word* words, size_t count) { markGathered(gather(words, count, top_)); }

  // Scans until about `budget` words have been read. False once the stack is empty.
  bool scan(size_t budget) {
    for (size_t spent = 0; spent < budget;) {
      if (top_ == bottom_) top_ += image_.resume(top_, kBatch);
      if (top_ == bottom_) return false;
      spent += scanBatch();
    }
    return true;
  }

  // Moves the oldest entries out: near the roots, they stand for the most work.
  void giveAway(uint32_t* refs, size_t count) {
    std::copy_n(bottom_, count, refs);
    top_ -= count;
    std::copy_n(top_, count, bottom_);
  }

  void take(const uint32_t* refs, size_t count) { top_ = std::copy_n(refs, count, top_); }

 private:
  static uint32_t* gather(const Word* words, size_t count, uint32_t* end) {
    for (size_t i = 0; i < count; i++) {
      const uint32_t ref = words[i].load(kRelaxed);
      *end = ref;
      end += ref != 0 ? 1 : 0;
    }
    return end;
  }

  size_t scanBatch() {
    std::array<uint32_t, kBatch> batch;
    const size_t count = std::min(kBatch, depth());
    top_ -= count;
    for (size_t i = 0; i < count; i++) batch[i] = top_[i];

    const ScanEntry* scan = job_.scan;
    uint32_t* end = top_;
    const uint32_t* full = end + 3 * kBatch;
    size_t spent = count;
    for (size_t i = 0; i < count; i++) {
      const uint32_t ref = batch[i];
      if (image_.defer(ref)) continue;
      const size_t word = size_t{ref} << Layout::WordShift;
      const size_t wordsLeft = Layout::BlockWords - word % Layout::BlockWords;
      const uint32_t how = scan[ref >> Layout::BlockShift].load(kRelaxed);
      if (how <= wordsLeft) [[likely]] {
        end = gather(image_.at(word), how, end);
        spent += how;
      } else if (how >= Scan::SmallArray) {
        end = gatherArray(ref, how, wordsLeft, end, spent);
      }
      if (end > full) [[unlikely]] {
        markGathered(end);
        end = top_;
        full = end + 3 * kBatch;
      }
    }
    markGathered(end);
    return spent;
  }

  uint32_t* gatherArray(uint32_t ref, uint32_t how, size_t wordsLeft, uint32_t* end,
                        size_t& spent) {
    const Word* words = image_.at(size_t{ref} << Layout::WordShift);
    const size_t skipped = how == Scan::ArrayTail ? 0 : 1;
    size_t count = wordsLeft - skipped;
    if (how == Scan::SmallArray) {
      count = std::min<size_t>(count, words[0].load(kRelaxed));
    } else {
      // A large array is a chain of blocks, so that no step is long and threads can share it.
      const uint32_t next = (ref | (Layout::BlockGranules - 1)) + 1;
      if (next < job_.objectEnd &&
          job_.scan[next >> Layout::BlockShift].load(kRelaxed) == Scan::ArrayTail) {
        *end++ = next;
      }
    }
    spent += count;
    return gather(words + skipped, count, end);
  }

  void markGathered(const uint32_t* end) {
    Word* marks = job_.marks;
    const uint32_t objectEnd = job_.objectEnd;
    uint32_t* top = top_;
    for (const uint32_t* next = top; next != end; next++) {
      const uint32_t ref = *next;
      if (ref < objectEnd) [[likely]] {
        const uint32_t isNew = setMark(marks, ref);
        image_.prefetch(size_t{ref & (0 - isNew)} << Layout::WordShift);
        *top = ref;
        top += isNew;
      } else if (ref >= job_.dataBegin && ref < job_.dataEnd) {
        setMark(marks, ref);
      }
    }
    top_ = top;
    deepest_ = std::max(deepest_, top);
  }

  // 1 if this call set the bit, else 0.
  static uint32_t setMark(Word* marks, uint32_t ref) {
    Word& word = marks[ref / 32];
    const uint32_t bit = 1U << (ref % 32);
    const uint32_t before = word.load(kRelaxed);
    if constexpr (kParallel) {
      if ((before & bit) != 0) return 0;
      return (word.fetch_or(bit, kRelaxed) & bit) == 0 ? 1 : 0;
    } else {
      word.store(before | bit, kRelaxed);
      return (before & bit) == 0 ? 1 : 0;
    }
  }

  const Job& job_;
  Image& image_;
  uint32_t* bottom_;
  uint32_t* top_;
  uint32_t* deepest_;
};

}  // namespace forkmark::mark
