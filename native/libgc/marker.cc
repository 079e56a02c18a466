#include "libgc/marker.h"

#include <cstring>
#include <list>

#include "libgc/bare_thread.h"
#include "libgc/variables.h"
#include "mark/prefetch.h"

namespace forkmark::libgc {
namespace {

constexpr size_t kBatchSlots = 32;
// A longer object is scanned in pieces, which keeps the stack short and the ticks coming.
constexpr size_t kPieceBytes = MarkStack::kRoom * kWordBytes;
// A piece longer than this is halved, so that two threads can share it.
constexpr size_t kHalvedBytes = 64 << 10;
constexpr size_t kTickObjects = 4096;
constexpr size_t kTickBytes = 64 << 10;
// In a clone this stands in for the descriptor of an opaque kind. No real one has these bits.
constexpr Descriptor kRecorded = ~Descriptor{0} << 2 | kProcedure;

// Whether every word of the object counts, and they are few enough for one step.
bool isPlain(Descriptor descriptor) {
  return (descriptor & kTagMask) == kLength && descriptor <= kPieceBytes;
}

}  // namespace

Marker::Marker(const Heap& heap, const RecordedEdges* records, void (*tick)())
    : heap_(heap), records_(records), tick_(tick), allInterior_(GC_all_interior_pointers != 0) {
  setWorldStopped(true);
}

void Marker::setWorldStopped(bool stopped) {
  isWorldStopped_ = stopped;
  for (size_t index = 0; index < kMostKinds; index++) {
    const Kind& kind = heap_.kinds[index];
    layouts_[index] = {kind.descriptor, kind.addsSize ? SIZE_MAX : 0};
    if (kind.isOpaque && records_ != nullptr) layouts_[index] = {kRecorded, 0};
    if (kind.isOpaque && !stopped) layouts_[index] = {};
  }
}

void Marker::reset(const RootSet& roots) {
  const Pages& pages = heap_.pages;
  for (const auto space : {Pages::kScanned, Pages::kPointerFree}) {
    for (const Extent& offsets : pages.chunksInUse(space)) {
      for (size_t at = offsets.begin; at < offsets.end; at += Pages::kChunkBytes) {
        std::copy_n(pages.allocated() + at / kBytesPerWord, Pages::kChunkBytes / kBytesPerWord,
                    pages.unreached() + at / kBytesPerWord);
        tick_();
      }
    }
  }
  for (const Address object : roots.setAside) {
    const size_t offset = object - pages.base();
    pages.unreached()[offset / kBytesPerWord] &= ~bitOf(offset);
  }
}

void Marker::markFrom(const RootSet& roots, size_t threadCount) {
  struct Helper {
    Marker marker;
    BareThread thread;
    Helper(const Heap& heap, const RecordedEdges* records) : marker(heap, records, nullptr) {}
  };
  const auto help = [](void* marker) { return static_cast<Marker*>(marker)->workUntilDone(), 0; };
  WorkPool pool;
  std::list<Helper> helpers;
  while (helpers.size() + 1 < threadCount) {
    Helper& helper = helpers.emplace_back(heap_, records_);
    helper.marker.pool_ = &pool;
    pool.addHelper();
    if (helper.thread.start(BareThread::Form::kThread, help, &helper.marker)) continue;
    pool.removeHelper();
    helpers.pop_back();
    break;
  }
  if (!helpers.empty()) pool_ = &pool;

  visitRoots(roots);
  heap_.forEachObject([](const Kind& kind) { return kind.uncollectable; },
                      [this](Address object) {
                        root(object);
                        finish();
                      });
  if (pool_ == nullptr) return;

  workUntilDone();
  for (Helper& helper : helpers) {
    helper.thread.join();
    absorb(helper.marker);
  }
  stack_.hasDroppedWork |= pool.hasDroppedWork();
  pool_ = nullptr;
  finish();
}

void Marker::workUntilDone() {
  while (pool_->take(stack_, tick_)) drain(SIZE_MAX);
  for (Claim& claim : claims_) settle(claim);
}

void Marker::absorb(const Marker& helper) {
  tally_.scannedBytes += helper.tally_.scannedBytes;
  tally_.pointerFreeBytes += helper.tally_.pointerFreeBytes;
  stack_.hasDroppedWork |= helper.stack_.hasDroppedWork;
  lacksRecord_ |= helper.lacksRecord_;
}

void Marker::visitRoots(const RootSet& roots) {
  scanRoots({addressOf(roots.words.data()), addressOf(roots.words.data() + roots.words.size())});
  for (const Extent& range : roots.ranges) scanRoots(range);
}

void Marker::scanRoots(const Extent& range) {
  for (Address at = range.begin; at < range.end;) {
    for (const Address end = std::min(at + kTickBytes, range.end); at < end; at += kWordBytes) {
      if (const Address word = wordAt(at); heap_.pages.contains(word)) root(word);
    }
    finish();
  }
}

inline Marker::Cursor Marker::cursor() const {
  const Pages& pages = heap_.pages;
  return {pages.base(),
          pages.spaceBytes(),
          pages.coveredBytes(),
          pages.table(),
          pages.unreached(),
          stack_.top,
          {}};
}

inline void Marker::resume(const Cursor& cursor) {
  stack_.top = cursor.top;
  tally_.scannedBytes += cursor.tally.scannedBytes;
  tally_.pointerFreeBytes += cursor.tally.pointerFreeBytes;
}

// Two threads may both claim an object. Each scans it, and the later one takes it off its tally.
inline void Marker::settle(Claim& claim) {
  if (claim.bits == 0) return;
  const uint64_t bits = std::exchange(claim.bits, 0);
  const uint64_t lost =
      bits & ~__atomic_fetch_and(heap_.pages.unreached() + claim.word, ~bits, __ATOMIC_RELAXED);
  if (lost == 0) [[likely]]
    return;
  const bool isScanned = claim.word * kBytesPerWord < heap_.pages.spaceBytes();
  (isScanned ? tally_.scannedBytes : tally_.pointerFreeBytes) -=
      std::popcount(lost) * heap_.pages.table()[claim.word / kWordsPerPage].bytes();
}

template <bool kInterior, bool kParallel>
[[gnu::always_inline]] inline void Marker::visit(Address word, Cursor& cursor) {
  const size_t offset = word - cursor.base;
  if ((offset & ~cursor.spaceBytes) >= cursor.coveredBytes) return;
  const Page& page = cursor.table[offset / kPageBytes];
  // Most words point into an object's first granule, and then the branch need not wait for the
  // page's entry.
  size_t start = offset / kGranuleBytes * kGranuleBytes;
  uint64_t bits = __atomic_load_n(cursor.unreached + start / kBytesPerWord, __ATOMIC_RELAXED);
  if ((bits & bitOf(start)) == 0) {
    if (!kInterior && (heap_.kinds.farDisplacements >> offset % kGranuleBytes & 1) == 0) return;
    start = page.startOf(offset);
    bits = __atomic_load_n(cursor.unreached + start / kBytesPerWord, __ATOMIC_RELAXED);
    if ((bits & bitOf(start)) == 0) return;
  }
  if (!kInterior && offset != start &&
      (offset - start >= kPageBytes || !heap_.kinds.isDisplacement[offset - start])) {
    return;
  }
  if constexpr (kParallel) {
    // The two spaces fill at the same pace in many programs, so each has half of the claims.
    const size_t half = offset >= cursor.spaceBytes ? claims_.size() / 2 : 0;
    Claim& claim = claims_[half + start / kBytesPerWord % (claims_.size() / 2)];
    if (claim.word != start / kBytesPerWord) {
      settle(claim);
      claim.word = start / kBytesPerWord;
    }
    if ((claim.bits & bitOf(start)) != 0) return;
    claim.bits |= bitOf(start);
  } else {
    cursor.unreached[start / kBytesPerWord] = bits ^ bitOf(start);
  }
  if (offset >= cursor.spaceBytes) {
    cursor.tally.pointerFreeBytes += page.bytes();
    return;
  }
  cursor.tally.scannedBytes += page.bytes();
  const Layout& layout = layouts_[page.kind];
  *cursor.top++ = {cursor.base + start, layout.descriptor + (page.bytes() & layout.sizeMask)};
}

template <bool kInterior>
[[gnu::always_inline]] inline void Marker::visit(Address word) {
  stack_.makeRoom();
  Cursor own = cursor();
  pool_ != nullptr ? visit<kInterior, true>(word, own) : visit<kInterior, false>(word, own);
  resume(own);
}

void Marker::root(Address word) { visit<true>(word); }

// One object with a pattern may be long enough for the clone to seem stalled.
void Marker::field(Address word) {
  allInterior_ ? visit<true>(word) : visit<false>(word);
  if (++fieldsVisited_ % kTickBytes == 0 && tick_ != nullptr) tick_();
}

void Marker::visitFieldsOf(Address object, bool ignoreSelf) {
  const size_t offset = object - heap_.pages.base();
  uint64_t& bits = heap_.pages.unreached()[offset / kBytesPerWord];
  // The object passes for marked while its own fields are read, which is what makes it ignore them.
  const bool hidesSelf = ignoreSelf && (bits & bitOf(offset)) != 0;
  if (hidesSelf) bits ^= bitOf(offset);
  if (layouts_[heap_.pages.find(object)->kind].descriptor == kRecorded) {
    scan({object, kRecorded});
  } else {
    visitFields(heap_, object);
  }
  if (hidesSelf) bits ^= bitOf(offset);
}

// Work that was dropped for want of memory belongs to marked objects, so scanning all of those
// again makes up for it.
void Marker::finish() {
  finishSome(SIZE_MAX);
  while (pool_ == nullptr && isWorldStopped_ && std::exchange(stack_.hasDroppedWork, false)) {
    heap_.forEachObject([](const Kind& kind) { return kind.isScanned(); },
                        [this](Address object) {
                          if (!heap_.isUnreached(object)) pushObject(object);
                          finishSome(SIZE_MAX);
                        });
  }
}

bool Marker::finishSome(size_t mostObjects) {
  if (stack_.depth() > 0) drain(mostObjects);
  tick_();
  return stack_.depth() == 0;
}

void Marker::drain(size_t mostObjects) {
  if (pool_ != nullptr)
    return allInterior_ ? drain<true, true>(mostObjects) : drain<false, true>(mostObjects);
  allInterior_ ? drain<true, false>(mostObjects) : drain<false, false>(mostObjects);
}

// Each round prefetches a batch of objects, and scans the batch before. The words that point into
// the heap are first picked out, with no branch on each, and then visited together.
template <bool kInterior, bool kParallel>
void Marker::drain(size_t mostObjects) {
  std::array<Address, 2 * kBatchSlots> objects;
  std::array<Descriptor, 2 * kBatchSlots> descriptors;
  std::array<Address, MarkStack::kRoom> found;
  Cursor own = cursor();
  const auto visitFound = [&](const Address* end) __attribute__((always_inline)) {
    if (own.top >= stack_.nearlyFull()) [[unlikely]] {
      resume(own);
      stack_.makeRoom();
      own = cursor();
    }
    // The last is visited first, so that the first is popped first: most data is built in order.
    while (end != found.data()) visit<kInterior, kParallel>(*--end, own);
  };
  for (size_t due = 0, dueCount = 0, popped = 0, ticks = 0;; due ^= kBatchSlots) {
    // Along a list there is nothing to batch, and branches let the processor run ahead.
    for (const size_t until = std::min(mostObjects, popped + kTickObjects);
         dueCount == 0 && own.top == stack_.bottom() + 1 && popped < until &&
         isPlain(own.top[-1].descriptor);
         popped++) {
      const Address object = (--own.top)->object;
      for (Address at = object + own.top->descriptor / kWordBytes * kWordBytes; at > object;)
        visit<kInterior, kParallel>(wordAt(at -= kWordBytes), own);
    }
    const size_t count = std::min(
        {kBatchSlots, static_cast<size_t>(own.top - stack_.bottom()), mostObjects - popped});
    if (count + dueCount == 0) break;
    popped += count;
    for (size_t slot = due ^ kBatchSlots, end = slot + count; slot < end; slot++) {
      // One load of both words would wait for the two stores that have just pushed them.
      objects[slot] = (--own.top)->object;
      descriptors[slot] = own.top->descriptor;
      mark::prefetch(pointerTo(objects[slot]));
    }
    Address* next = found.data();
    for (size_t slot = due, end = due + std::exchange(dueCount, count); slot < end; slot++) {
      const Descriptor descriptor = descriptors[slot];
      if (!isPlain(descriptor)) [[unlikely]] {
        resume(own);
        scan({objects[slot], descriptor});
        own = cursor();
        continue;
      }
      const size_t words = descriptor / kWordBytes;
      if (next + words > found.data() + found.size()) [[unlikely]]
        visitFound(std::exchange(next, found.data()));
#pragma GCC unroll 2
      for (const Address word : std::span(pointerTo<const Address>(objects[slot]), words)) {
        *next = word;
        next += ((word - own.base) & ~own.spaceBytes) < own.coveredBytes ? 1 : 0;
      }
    }
    visitFound(next);
    if (popped / kTickObjects == ticks) [[likely]]
      continue;
    ticks = popped / kTickObjects;
    resume(own);
    if (tick_ != nullptr) tick_();
    if (kParallel && pool_->isWanted()) pool_->donate(stack_);
    own = cursor();
  }
  resume(own);
}

// Handles all that the inner loop does not. A length goes back on the stack, in pieces.
[[gnu::noinline]] void Marker::scan(Work work) {
  auto [object, descriptor] = work;
  descriptor = ownDescriptor(object, descriptor);
  if ((descriptor & kTagMask) == kLength) {
    while (descriptor > kPieceBytes) {
      const size_t kept =
          descriptor > kHalvedBytes ? descriptor / 2 / kPieceBytes * kPieceBytes : kPieceBytes;
      stack_.push({object + kept, descriptor - kept});
      descriptor = kept;
    }
    stack_.push({object, descriptor});
    stack_.makeRoom();
  } else if ((descriptor & kTagMask) == kBitmap) {
    for (Descriptor rest = descriptor & ~Descriptor{kTagMask}; rest != 0; rest &= rest - 1)
      field(wordAt(object + (63 - std::countr_zero(rest)) * kWordBytes));
  } else if (descriptor == kRecorded) {
    const auto edges = records_->of(object);
    lacksRecord_ |= !edges;
    for (const Address word : edges.value_or(std::span<const Address>())) root(word);
  } else if (tick_ == nullptr && Kinds::isOpaque(descriptor)) {
    pool_->handToLeader({object, descriptor});
  } else {
    runProcedure(heap_, object, descriptor);
  }
}

void Marker::pushObject(Address object) {
  const Page& page = *heap_.pages.find(object);
  const Layout& layout = layouts_[page.kind];
  stack_.push({object, layout.descriptor + (page.bytes() & layout.sizeMask)});
}

void Marker::rescan(const Extent& offsets) {
  for (size_t page = offsets.begin / kPageBytes; page < offsets.end / kPageBytes; page++) {
    rescanPage(page);
    if (stack_.depth() >= MarkStack::kRoom) drain(kTickObjects);
  }
}

void Marker::rescanPage(size_t index) {
  const Pages& pages = heap_.pages;
  const Page& page = pages.table()[index];
  if (page.head == 0 || heap_.kinds[page.kind].isOpaque) return;
  const Address pageStart = pages.base() + index * kPageBytes;
  const Address first = pages.base() + page.startOf(index * kPageBytes);
  // The program may have revived a dead object of such a kind, changed it and dropped it again.
  const bool scansDead = heap_.kinds[page.kind].alwaysScanned;
  const bool scansFirst = heap_.isAllocated(first) && (scansDead || !heap_.isUnreached(first));
  if (!page.isLarge()) {
    if (first < pageStart && scansFirst) pushObject(first);
    for (size_t word = index * kWordsPerPage; word < (index + 1) * kWordsPerPage; word++) {
      heap_.forEachBit(word, pages.allocated()[word] & ~(scansDead ? 0 : pages.unreached()[word]),
                       [this](Address object) { pushObject(object); });
    }
    return;
  }
  if (!scansFirst) return;
  const Layout& layout = layouts_[page.kind];
  const Descriptor descriptor = layout.descriptor + (page.bytes() & layout.sizeMask);
  if ((descriptor & kTagMask) != kLength) {
    putOff_.insert(first);
  } else if (first + descriptor > pageStart) {
    stack_.push({pageStart, std::min(first + descriptor - pageStart, kPageBytes)});
  }
}

bool Marker::rescanPutOff() {
  for (const Address object : putOff_) {
    if (heap_.baseOf(object) == object && heap_.isAllocated(object)) pushObject(object);
  }
  return !std::exchange(putOff_, {}).empty();
}

void Marker::rescanOpaque(const RootSet& roots) {
  if (!heap_.kinds.anyOpaque()) return;
  const std::vector<Address> unused = sortedOpaque(heap_, roots.setAside);
  heap_.forEachOpaque([&](Address object) {
    if (std::ranges::binary_search(unused, object)) return;
    if (!heap_.isUnreached(object) || heap_.kindOf(object).alwaysScanned) pushObject(object);
  });
}

}  // namespace forkmark::libgc
