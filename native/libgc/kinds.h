// How an object is scanned. Its kind gives a descriptor, in the format of Boehm's gc_mark.h.
#pragma once

#include <map>
#include <vector>

#include "libgc/size_classes.h"

namespace forkmark::libgc {

// The two low bits of a descriptor say what the rest is.
using Descriptor = Address;
enum DescriptorTag : Descriptor {
  kLength,     // the bytes to scan
  kBitmap,     // a bit for each word, from the highest bit down
  kProcedure,  // a mark procedure in six bits, and above them its argument
  kPerObject,  // where in the object its own descriptor lies; if negative, in what word 0 points to
  kTagMask = 3,
};

// An indirect descriptor's offset is stored with this added, so that it is never -0.
inline constexpr Descriptor kIndirectBias = 16;

// The first four numbers are Boehm's.
enum BuiltInKind : unsigned {
  kPointerFree,
  kNormal,
  kUncollectable,
  kPointerFreeUncollectable,
  kTyped,  // The last word of such an object is its descriptor.
  kBuiltInKinds,
};
inline constexpr size_t kMostKinds = 24;

using MarkProcedure = void* (*)(Address* object, void* top, void* limit, Address argument);
// The sweep asks this about each dead object, and keeps the object if the answer is not 0.
using DisclaimProcedure = int (*)(void* object);

struct Kind {
  Descriptor descriptor;
  // Whether the object's size is added to the descriptor.
  bool addsSize;
  bool zeroed;
  bool uncollectable;
  // Whether scanning such an object runs the program's code, or reads memory outside the object.
  // That can be done only in the program's own process, while the world is stopped.
  bool isOpaque = false;
  // Whether what such an object points to is kept even if the object is dead.
  bool alwaysScanned = false;
  DisclaimProcedure disclaim = nullptr;

  bool isScanned() const { return descriptor != 0 || addsSize; }
};

// Which words hold pointers, where a descriptor cannot say so itself.
struct Pattern {
  std::vector<bool> isPointer;
  // Whether the pattern goes on to the end of the object, as in an array.
  bool repeats;
};

class Kinds {
 public:
  static constexpr size_t kProcedureBits = 6;
  // This number stands for a Pattern. GC_new_proc never gets as far.
  static constexpr unsigned kPatternProcedure = (1 << kProcedureBits) - 1;

  const Kind& operator[](size_t kind) const { return kinds_[kind]; }
  size_t count() const { return count_; }
  MarkProcedure procedure(size_t index) const { return procedures_[index]; }
  const Pattern& pattern(size_t index) const { return patterns_[index]; }
  template <class Matches>
  bool any(const Matches& matches) const {
    return std::ranges::any_of(kinds_, matches);
  }
  bool anyOpaque() const {
    return any([](const Kind& kind) { return kind.isOpaque; });
  }
  static size_t procedureIn(Descriptor descriptor) {
    return descriptor >> 2 & ((1 << kProcedureBits) - 1);
  }
  static size_t argumentIn(Descriptor descriptor) { return descriptor >> (2 + kProcedureBits); }
  static bool isOpaque(Descriptor descriptor) {
    return (descriptor & kTagMask) == kPerObject ||
           ((descriptor & kTagMask) == kProcedure && procedureIn(descriptor) != kPatternProcedure);
  }

  unsigned add(Kind kind);
  void setDisclaim(size_t kind, DisclaimProcedure disclaim, bool alwaysScanned) {
    kinds_[kind].disclaim = disclaim;
    kinds_[kind].alwaysScanned = alwaysScanned;
  }
  unsigned addProcedure(MarkProcedure procedure);
  // For a program that chooses the number. GC_new_proc leaves the first eight free for that.
  void setProcedure(unsigned index, MarkProcedure procedure);
  // Makes a descriptor from a bitmap with a bit for each word, from the lowest bit up.
  Descriptor describe(const Address* bitmap, size_t words);
  Descriptor describeArray(Descriptor element, size_t elementBytes);

  // With interior pointers off: the offsets in an object that a field may point to.
  std::array<bool, kPageBytes> isDisplacement{true};
  // For those past the first granule, a bit for each remainder by the size of a granule.
  uint32_t farDisplacements = 0;

 private:
  Descriptor describe(Pattern pattern);

  std::array<Kind, kMostKinds> kinds_{{
      {0, false, false, false},
      {kLength, true, true, false},
      {kLength, true, true, true},
      {0, false, false, true},
      {kPerObject - kWordBytes, true, true, false},
  }};
  size_t count_ = kBuiltInKinds;
  std::array<MarkProcedure, 1 << kProcedureBits> procedures_{};
  unsigned procedureCount_ = 8;
  std::vector<Pattern> patterns_;
  std::map<std::pair<Descriptor, size_t>, Descriptor> arrays_;
};

}  // namespace forkmark::libgc
