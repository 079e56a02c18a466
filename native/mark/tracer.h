// One thread's share of a mark: the loop that all collectors spend their time in.
#pragma once

#include <algorithm>
#include <type_traits>

#include "mark/direct_image.h"
#include "mark/waiting_values.h"

namespace forkmark::mark {

// Up to this depth a ref is pushed without a look at its mark, which would be a cache miss. Past it
// only a newly marked object is, so a stack holds each object at most once, plus the slack.
inline constexpr size_t kUntestedDepth = 1 << 15;
inline constexpr size_t kStackSlack = kUntestedDepth + 2 * size_t{Layout::BlockWords};

// Depth first, with a short queue between the stack and the scan: a ref's object and mark word are
// prefetched as it joins the queue, and have arrived when it leaves.
//
// Any word may be garbage. A ref outside the spaces is dropped, and one inside them is scanned no
// further than its block, so garbage can retain objects but cannot lead outside the image.
template <class Image, bool kParallel>
class Tracer {
 public:
  // `depth` entries are on the stack already, where an earlier tracer of this mark left them.
  Tracer(const Job& job, Image& image, uint32_t* stack, size_t depth = 0)
      : job_(job), image_(image), bottom_(stack), top_(stack + depth), deepest_(top_) {}

  size_t depth() const { return static_cast<size_t>(top_ - bottom_); }
  size_t deepestBytes() const { return static_cast<size_t>(deepest_ - bottom_) * sizeof *top_; }

  // Takes on what these words name: at most a block of them.
  void visit(const Word* words, size_t count) { top_ = pushAll(words, count, top_); }

  // Scans about `budget` small objects, or as many array elements. False once there is nothing
  // left.
  bool scan(size_t budget) {
    if (top_ == bottom_) return false;
    top_ = waiting_ == nullptr ? scanFrom<false>(top_, budget) : scanFrom<true>(top_, budget);
    deepest_ = std::max(deepest_, top_);
    return true;
  }

  // From now on it tells `waiting` of each object that it marks. No other thread may mark
  // meanwhile.
  void wakeInto(WaitingValues& waiting) { waiting_ = &waiting; }

  // Anything that names no object counts as live, as a small integer must.
  bool isLive(uint32_t ref) const {
    if (!image_.holds(ref) && !isData(ref)) return true;
    return (job_.marks[ref / 32].load(kRelaxed) >> ref % 32 & 1) != 0;
  }

  // Takes back refs that the image had deferred. False if it holds none.
  bool resumeDeferred() {
    constexpr size_t kMost = 128;
    for (const uint32_t* end = top_ + image_.resume(top_, kMost); top_ != end;) *top_++ |= kClaimed;
    return top_ != bottom_;
  }

  // Moves the oldest entries out: near the roots, they stand for the most work.
  void giveAway(uint32_t* entries, size_t count) {
    std::copy_n(bottom_, count, entries);
    top_ -= count;
    std::copy_n(top_, count, bottom_);
  }

  void take(const uint32_t* entries, size_t count) { top_ = std::copy_n(entries, count, top_); }

 private:
  // Of 8, 16 and 32 slots, 16 is fastest on a shuffled tree, and within 10% on an ordered one.
  static constexpr size_t kQueueSlots = 16;
  static constexpr size_t kFewRefs = 16;
  // On a stack entry: its object is marked, and this entry is the one that must scan it.
  static constexpr uint32_t kClaimed = 1U << 31;

  template <bool kWakes>
  uint32_t* scanFrom(uint32_t* top, size_t budget) {
    // Members are copied to locals, because the compiler reloads them after every atomic access.
    const uint32_t* const bottom = bottom_;
    const ScanEntry* const scan = job_.scan;
    Word* const marks = job_.marks;
    std::conditional_t<Image::kIsSmall, Image, Image&> image = image_;

    std::array<uint32_t, kQueueSlots> queue;
    size_t joined = 0;
    size_t left = 0;
    while (left < budget) {
      while (joined - left < kQueueSlots && top != bottom) {
        const uint32_t entry = *--top;
        image.prefetch(entry & ~kClaimed);
        prefetch(marks + (entry & ~kClaimed) / 32);
        queue[joined++ % kQueueSlots] = entry;
      }
      if (left == joined) break;
      uint32_t ref = queue[left++ % kQueueSlots];
      if (ref >= kClaimed) [[unlikely]] {
        ref -= kClaimed;
      } else if (!setMark(marks, ref)) {
        continue;
      }
      if constexpr (kWakes) waiting_->wake(ref);
      if (image.defer(ref)) continue;

      const size_t how = scan[ref >> Layout::BlockShift].load(kRelaxed);
      if (how > kFewRefs || how > image.reach(ref) || top > bottom + kUntestedDepth) [[unlikely]] {
        size_t scanned = 0;
        top = scanSlowly(ref, how, top, scanned);
        budget -= std::min(budget, scanned);
        continue;
      }
      const Word* words = image.at(ref);
      // Last field first, so that the first is popped first: most data is built in that order.
      for (size_t i = how; i-- > 0;) {
        const uint32_t child = words[i].load(kRelaxed);
        if (child == 0) continue;
        if (image.holds(child)) [[likely]] {
          *top++ = child;
        } else {
          markData(child);
        }
      }
    }
    while (joined != left) *top++ = queue[--joined % kQueueSlots];
    return top;
  }

  // Scans an array, a wide object, or any object while the stack is deep.
  uint32_t* scanSlowly(uint32_t ref, size_t how, uint32_t* top, size_t& count) {
    const Word* words = image_.at(ref);
    const size_t skipped = how == Scan::SmallArray || how == Scan::ArrayHead ? 1 : 0;
    count = std::min(how, image_.reach(ref) - skipped);
    if (how == Scan::SmallArray) count = std::min<size_t>(count, words[0].load(kRelaxed));
    // A large array is a chain of blocks, so that no step is long and threads can share it.
    const uint32_t next = (ref | (Layout::BlockGranules - 1)) + 1;
    if (how >= Scan::ArrayHead && image_.holds(next) &&
        job_.scan[next >> Layout::BlockShift].load(kRelaxed) == Scan::ArrayTail &&
        setMark(job_.marks, next)) {
      *top++ = next | kClaimed;
    }
    return pushAll(words + skipped, count, top);
  }

  uint32_t* pushAll(const Word* words, size_t count, uint32_t* top) {
    const bool deep = top > bottom_ + kUntestedDepth;
    std::conditional_t<Image::kIsSmall, Image, Image&> image = image_;
    for (size_t i = count; i-- > 0;) {
      const uint32_t child = words[i].load(kRelaxed);
      if (child == 0) continue;
      if (!image.holds(child)) {
        markData(child);
      } else if (!deep) {
        *top++ = child;
      } else if (setMark(job_.marks, child)) {
        *top++ = child | kClaimed;
      }
    }
    return top;
  }

  bool isData(uint32_t ref) const { return ref >= job_.dataBegin && ref < job_.dataEnd; }

  void markData(uint32_t ref) const {
    if (isData(ref) && setMark(job_.marks, ref) && waiting_ != nullptr) waiting_->wake(ref);
  }

  // True if this call set the bit.
  static bool setMark(Word* marks, uint32_t ref) {
    Word& word = marks[ref / 32];
    const uint32_t bit = 1U << (ref % 32);
    const uint32_t before = word.load(kRelaxed);
    if ((before & bit) != 0) return false;
    if constexpr (kParallel) return (word.fetch_or(bit, kRelaxed) & bit) == 0;
    word.store(before | bit, kRelaxed);
    return true;
  }

  const Job& job_;
  Image& image_;
  uint32_t* bottom_;
  uint32_t* top_;
  uint32_t* deepest_;
  WaitingValues* waiting_ = nullptr;
};

}  // namespace forkmark::mark
