#include "libgc/marker.h"

#include <cstring>

#include "libgc/variables.h"

namespace forkmark::libgc {
namespace {

constexpr size_t kQueueSlots = 8;
// A longer object is scanned in pieces, which keeps the stack short and the ticks coming.
constexpr size_t kPieceBytes = 1024;
constexpr size_t kTickObjects = 4096;
constexpr size_t kTickBytes = 64 << 10;
// An indirect descriptor's offset is stored with this added, so that it is never -0.
constexpr Descriptor kIndirectBias = 16;

Address wordAt(Address address) { return *pointerTo<const Address>(address); }

}  // namespace

Marker::Marker(const Heap& heap, void (*tick)())
    : heap_(heap),
      tick_(tick),
      base_(heap.pages.base()),
      reservedBytes_(heap.pages.reservedBytes()),
      table_(heap.pages.table()),
      unreached_(heap.pages.unreached()),
      allInterior_(GC_all_interior_pointers != 0),
      stack_(1024),
      top_(stack_.data()) {
  current_ = this;
}

void Marker::markFrom(const RootSet& roots) {
  constexpr size_t kBytesPerWord = 64 * kGranuleBytes;
  for (const auto space : {Pages::kScanned, Pages::kPointerFree}) {
    const Extent offsets = heap_.pages.extentOf(space);
    for (size_t at = offsets.begin; at < offsets.end; at += Pages::kChunkBytes) {
      std::memcpy(unreached_ + at / kBytesPerWord, heap_.pages.allocated() + at / kBytesPerWord,
                  Pages::kChunkBytes / kBytesPerWord * sizeof *unreached_);
      tick_();
    }
  }
  for (const Address object : roots.setAside) {
    const size_t granule = (object - base_) / kGranuleBytes;
    unreached_[granule / 64] &= ~(uint64_t{1} << granule % 64);
  }
  for (const auto space : {Pages::kScanned, Pages::kPointerFree})
    visitUncollectable(heap_.pages.extentOf(space));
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
[[gnu::always_inline]] inline void Marker::visit(Address word) {
  const size_t offset = word - base_;
  if (offset >= reservedBytes_) return;
  const Page& page = table_[offset / kPageBytes];
  const size_t start = page.startOf(offset);
  uint64_t& bits = unreached_[start / (64 * kGranuleBytes)];
  const uint64_t bit = uint64_t{1} << start / kGranuleBytes % 64;
  if ((bits & bit) == 0) return;
  if (!kInterior && (offset - start >= kPageBytes || !heap_.kinds.isDisplacement[offset - start]))
    return;
  bits &= ~bit;
  if (offset >= reservedBytes_ / 2) {
    pointerFreeBytes_ += page.bytes();
    return;
  }
  scannedBytes_ += page.bytes();
  push({base_ + start, descriptorOf(page)});
}
template void Marker::visit<true>(Address word);

Descriptor Marker::descriptorOf(const Page& page) const {
  const Kind& kind = heap_.kinds[page.kind];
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

void Marker::finish() {
  allInterior_ ? drain<true>() : drain<false>();
  tick_();
}

template <bool kInterior>
void Marker::drain() {
  std::array<Work, kQueueSlots> queue;
  for (size_t joined = 0, left = 0;;) {
    while (joined - left < kQueueSlots && top_ != stack_.data()) {
      __builtin_prefetch(pointerTo((--top_)->object));
      queue[joined++ % kQueueSlots] = *top_;
    }
    if (left == joined) return;
    scan<kInterior>(queue[left++ % kQueueSlots]);
    if (left % kTickObjects == 0) tick_();
  }
}

// Last field first, so that the first is popped first: most data is built in that order.
template <bool kInterior>
[[gnu::always_inline]] inline void Marker::scan(Work work) {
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
      procedure(pointerTo<Address>(work.object), this, this + 1, argument);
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

void Marker::grow() {
  const size_t depth = stack_.size();
  stack_.resize(2 * depth);
  top_ = stack_.data() + depth;
}

}  // namespace forkmark::libgc
