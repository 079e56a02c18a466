#include "libgc/kinds.h"

namespace forkmark::libgc {
namespace {

constexpr size_t kWordBits = 8 * kWordBytes;
constexpr size_t kBitmapWords = kWordBits - 2;

}  // namespace

unsigned Kinds::add(Kind kind) {
  if (count_ == kMostKinds) fail("GC_new_kind: there can be no more kinds");
  kind.isOpaque = isOpaque(kind.descriptor);
  // A stale word in a new object could point to one that the cycle in flight has condemned.
  kind.zeroed |= kind.isScanned();
  kinds_[count_] = kind;
  return count_++;
}

unsigned Kinds::addProcedure(MarkProcedure procedure) {
  setProcedure(procedureCount_, procedure);
  return procedureCount_++;
}

void Kinds::setProcedure(unsigned index, MarkProcedure procedure) {
  if (index >= kPatternProcedure) fail("a mark procedure's number must be under 63");
  procedures_[index] = procedure;
}

Descriptor Kinds::describe(const Address* bitmap, size_t words) {
  const auto isPointer = [bitmap](size_t i) {
    return (bitmap[i / kWordBits] >> i % kWordBits & 1) != 0;
  };
  while (words > 0 && !isPointer(words - 1)) words--;
  if (words == 0) return kLength;
  Pattern pattern{std::vector<bool>(words), false};
  Descriptor bits = kBitmap;
  for (size_t i = 0; i < words; i++) {
    pattern.isPointer[i] = isPointer(i);
    if (i < kBitmapWords && isPointer(i)) bits |= Address{1} << (kWordBits - 1 - i);
  }
  return words <= kBitmapWords ? bits : describe(std::move(pattern));
}

Descriptor Kinds::describeArray(Descriptor element, size_t elementBytes) {
  if (element == kLength || elementBytes < kWordBytes) return kLength;
  Descriptor& known = arrays_[{element, elementBytes}];
  if (known != 0) return known;
  Pattern pattern{std::vector<bool>(elementBytes / kWordBytes), true};
  for (size_t i = 0; i < pattern.isPointer.size(); i++) {
    if (isOpaque(element)) {
      pattern.isPointer[i] = true;
    } else if ((element & kTagMask) == kProcedure) {
      const std::vector<bool>& own = patterns_[argumentIn(element)].isPointer;
      pattern.isPointer[i] = i < own.size() && own[i];
    } else if ((element & kTagMask) == kBitmap) {
      pattern.isPointer[i] = i < kBitmapWords && (element >> (kWordBits - 1 - i) & 1) != 0;
    } else {
      pattern.isPointer[i] = i * kWordBytes < element;
    }
  }
  known = describe(std::move(pattern));
  return known;
}

Descriptor Kinds::describe(Pattern pattern) {
  patterns_.push_back(std::move(pattern));
  return ((patterns_.size() - 1) << kProcedureBits | kPatternProcedure) << 2 | kProcedure;
}

}  // namespace forkmark::libgc
