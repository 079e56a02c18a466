#include "libgc/marker.h"

#include "libgc/variables.h"

namespace forkmark::libgc {
namespace {

constexpr size_t kQueueSlots = 8;
// A longer object is scanned in pieces, which keeps the stack short and the ticks coming.
constexpr size_t kPieceBytes = 1024;
constexpr size_t kTickObjects = 4096;
constexpr size_t kTickBytes = 64 << 10;

uint64_t bitOf(size_t offset) { return uint64_t{1} << offset / kGranuleBytes % 64; }
Address wordAt(Address address) { return *pointerTo<const Address>(address); }

}  // namespace

Marker::Marker(const Heap& heap, uint64_t* unreached, void (*tick)())
    : heap_(heap),
      tick_(tick),
      base_(heap.pages.base()),
      reservedBytes_(heap.pages.reservedBytes()),
      table_(heap.pages.table()),
      unreached_(unreached),
      allInterior_(GC_all_interior_pointers != 0) {
  grow();
  setWorldStopped(true);
}

void Marker::setWorldStopped(bool stopped) {
  for (size_t kind = 0; kind < kMostKinds; kind++)
    kinds_[kind] = stopped || !heap_.kinds.isUnwatchable(kind) ? heap_.kinds[kind] : Kind{};
}

void Marker::markFrom(const RootSet& roots) {
  forEachWord([this](size_t at) { unreached_[at] = heap_.pages.allocated()[at]; });
  for (const Address object : roots.setAside)
    unreached_[(object - base_) / kBytesPerWord] &= ~bitOf(object - base_);
  for (const auto space : {Pages::kScanned, Pages::kPointerFree})
    visitUncollectable(heap_.pages.extentOf(space));
  visitRoots(roots);
}

void Marker::visitRoots(const RootSet& roots) {
  scanRoots({addressOf(roots.words.data()), addressOf(roots.words.data() + roots.words.size())});
  for (const Extent& range : roots.ranges) scanRoots(range);
}

void Marker::visitUncollectable(const Extent& offsets) {
  for (size_t page = offsets.begin / kPageBytes; page < offsets.end / kPageBytes; page++) {
    if (!heap_.kinds[table_[page].kind].uncollectable) continue;
    for (size_t word = page * Pages::kWordsPerPage; word < (page + 1) * Pages::kWordsPerPage;
         word++) {
      for (uint64_t rest = unreached_[word]; rest != 0; rest &= rest - 1) {
        visitRoot(base_ + (64 * word + std::countr_zero(rest)) * kGranuleBytes);
      }
    }
    finish();
  }
}

void Marker::scanRoots(const Extent& range) {
  for (Address at = range.begin; at < range.end;) {
    for (const Address end = std::min(at + kTickBytes, range.end); at < end; at += kWordBytes)
      visitRoot(wordAt(at));
    finish();
  }
}

template <bool kInterior>
[[gnu::always_inline]] inline void Marker::visit(Address word, Tally& tally) const {
  const size_t offset = word - base_;
  if (offset >= reservedBytes_) return;
  const Page& page = table_[offset / kPageBytes];
  // Most words point into an object's first granule, and then the branch need not wait for the
  // page.
  size_t start = offset / kGranuleBytes * kGranuleBytes;
  if ((unreached_[start / kBytesPerWord] & bitOf(start)) == 0) {
    start = page.startOf(offset);
    if ((unreached_[start / kBytesPerWord] & bitOf(start)) == 0) return;
  }
  if (!kInterior && offset != start &&
      (offset - start >= kPageBytes || !heap_.kinds.isDisplacement[offset - start])) {
    return;
  }
  unreached_[start / kBytesPerWord] ^= bitOf(start);
  if (offset >= reservedBytes_ / 2) {
    tally.pointerFreeBytes += page.bytes();
    return;
  }
  tally.scannedBytes += page.bytes();
  *tally.top++ = {base_ + start, descriptorOf(page)};
}

template <bool kInterior>
[[gnu::always_inline]] inline void Marker::visit(Address word) {
  makeRoom();
  visit<kInterior>(word, tally_);
}
template void Marker::visit<true>(Address word);

Descriptor Marker::descriptorOf(const Page& page) const {
  const Kind& kind = kinds_[page.kind];
  return kind.descriptor + (kind.addsSize ? page.bytes() : 0);
}

void Marker::visitField(Address word) { allInterior_ ? visit<true>(word) : visit<false>(word); }

void Marker::visitFieldsOf(Address object, bool ignoreSelf) {
  const Page& page = *heap_.pages.find(object);
  const size_t granule = (object - base_) / kGranuleBytes;
  const uint64_t bit = (ignoreSelf ? unreached_[granule / 64] : 0) & uint64_t{1} << granule % 64;
  // Passing for marked, while its own fields are read, is what makes it ignore them.
  unreached_[granule / 64] &= ~bit;
  Work work{object, descriptorOf(page)};
  if ((work.descriptor & kTagMask) == kLength) {
    for (size_t at = 0; at < work.descriptor; at += kWordBytes) visitField(wordAt(object + at));
  } else {
    allInterior_ ? scan<true>(work) : scan<false>(work);
  }
  unreached_[granule / 64] |= bit;
}

void Marker::finish() { finishSome(SIZE_MAX); }

bool Marker::finishSome(size_t mostObjects) {
  allInterior_ ? drain<true>(mostObjects) : drain<false>(mostObjects);
  tick_();
  return tally_.top == stack_.data();
}

// Last field first, so that the first is popped first: most data is built in that order.
template <bool kInterior>
void Marker::drain(size_t mostObjects) {
  std::array<Work, kQueueSlots> queue;
  Tally tally = tally_;
  for (size_t joined = 0, left = 0;;) {
    while (joined - left < kQueueSlots && tally.top != stack_.data() && joined < mostObjects) {
      __builtin_prefetch(pointerTo((--tally.top)->object));
      queue[joined++ % kQueueSlots] = *tally.top;
    }
    if (left == joined) break;
    const auto [object, descriptor] = queue[left++ % kQueueSlots];
    const bool isPlain = (descriptor & ~(kPieceBytes - kWordBytes)) == 0;
    if (isPlain && tally.top < nearlyFull_) [[likely]] {
      for (Address at = object + descriptor; at > object;)
        visit<kInterior>(wordAt(at -= kWordBytes), tally);
    } else {
      tally_ = tally;
      scan<kInterior>({object, descriptor});
      tally = tally_;
    }
    if (left % kTickObjects == 0) tick_();
  }
  tally_ = tally;
}

template <bool kInterior>
[[gnu::noinline]] void Marker::scan(Work work) {
  auto [object, descriptor] = work;
  if ((descriptor & kTagMask) == kPerObject) [[unlikely]] {
    if (static_cast<intptr_t>(descriptor) >= 0) {
      descriptor = wordAt(object + descriptor - kPerObject);
    } else {
      // On a free list, word 0 is the next free object, whose own words are zeros.
      const Address type = wordAt(object);
      descriptor = type == 0 ? 0 : wordAt(type - (descriptor + kIndirectBias - kPerObject));
    }
  }
  if ((descriptor & kTagMask) == kLength) [[likely]] {
    if (descriptor > kPieceBytes) [[unlikely]] {
      push({object + kPieceBytes, descriptor - kPieceBytes});
      descriptor = kPieceBytes;
    }
    for (Address at = object + descriptor / kWordBytes * kWordBytes; at > object;) {
      visit<kInterior>(wordAt(at -= kWordBytes));
    }
  } else if ((descriptor & kTagMask) == kBitmap) {
    for (Descriptor rest = descriptor & ~Descriptor{kTagMask}; rest != 0; rest &= rest - 1) {
      visit<kInterior>(wordAt(object + (63 - std::countr_zero(rest)) * kWordBytes));
    }
  } else {
    scanByProcedure({object, descriptor});
  }
}

void Marker::scanByProcedure(const Work& work) {
  const size_t index = work.descriptor >> 2 & ((1 << Kinds::kProcedureBits) - 1);
  const size_t argument = work.descriptor >> (2 + Kinds::kProcedureBits);
  if (index != Kinds::kPatternProcedure) {
    // Procedures only hand these two back to GC_mark_and_push, which has no use for them.
    if (const MarkProcedure procedure = heap_.kinds.procedure(index)) {
      current_ = this;
      procedure(pointerTo<Address>(work.object), this, this + 1, argument);
      current_ = nullptr;
    }
    return;
  }
  const auto& [isPointer, repeats] = heap_.kinds.pattern(argument);
  const size_t words = heap_.pages.find(work.object)->bytes() / kWordBytes;
  for (size_t i = 0; i < (repeats ? words : std::min(words, isPointer.size())); i++) {
    if (isPointer[i % isPointer.size()]) visitField(wordAt(work.object + i * kWordBytes));
    if (i % kTickBytes == kTickBytes - 1) tick_();
  }
}

bool Marker::isReached(size_t start) const {
  const size_t word = start / kBytesPerWord;
  return (heap_.pages.allocated()[word] & ~unreached_[word] & bitOf(start)) != 0;
}

void Marker::rescan(const Extent& offsets) {
  for (size_t page = offsets.begin / kPageBytes; page < offsets.end / kPageBytes; page++) {
    if (!heap_.kinds.isUnwatchable(table_[page].kind)) rescanPage(page);
  }
}

// Very few words point to an object that is unreached, so this looks for them with no other branch.
void Marker::rescanPage(size_t index) {
  if (table_[index].head == 0) return;
  for (size_t at = index * kPageBytes; at < (index + 1) * kPageBytes; at += kWordBytes) {
    size_t offset = wordAt(base_ + at) - base_;
    offset &= -static_cast<size_t>(offset < reservedBytes_);
    const size_t start = table_[offset / kPageBytes].startOf(offset);
    if ((unreached_[start / kBytesPerWord] & bitOf(start)) != 0) [[unlikely]]
      rescanHolderOf(at);
  }
}

void Marker::rescanHolderOf(size_t offset) {
  const Page& page = table_[offset / kPageBytes];
  const size_t start = page.startOf(offset);
  if (!isReached(start)) return;
  const Descriptor descriptor = descriptorOf(page);
  if ((descriptor & kTagMask) == kLength) {
    if (offset - start < descriptor) visitField(wordAt(base_ + offset));
  } else if (page.isLarge()) {
    putOff_.insert(base_ + start);
  } else {
    push({base_ + start, descriptor});
  }
}

void Marker::rescanUnwatched() {
  for (size_t at = 0; at < heap_.pages.extentOf(Pages::kScanned).end; at += kPageBytes) {
    const Page& page = table_[at / kPageBytes];
    if (!heap_.kinds.isUnwatchable(page.kind)) continue;
    for (size_t start = page.startOf(at); start < at + kPageBytes; start += page.bytes()) {
      if (start >= at && isReached(start)) push({base_ + start, descriptorOf(page)});
    }
  }
}

bool Marker::rescanPutOff() {
  for (const Address object : putOff_) push({object, descriptorOf(*heap_.pages.find(object))});
  return !std::exchange(putOff_, {}).empty();
}

void Marker::grow() {
  const size_t depth = tally_.top - stack_.data();
  stack_.resize(std::max(2 * stack_.size(), kPieceBytes));
  tally_.top = stack_.data() + depth;
  nearlyFull_ = stack_.data() + stack_.size() - kPieceBytes / kWordBytes;
}

}  // namespace forkmark::libgc
