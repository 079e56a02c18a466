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
  kTyped,  // Its last word is its descriptor.
  kBuiltInKinds,
};
inline constexpr size_t kMostKinds = 24;

struct Kind {
  Descriptor descriptor;
  bool addsSize;
  bool zeroed;
  bool uncollectable;

  bool isScanned() const { return descriptor != 0 || addsSize; }
};

using MarkProcedure = void* (*)(Address* object, void* top, void* limit, Address argument);

// Which words hold pointers, where a descriptor cannot say so itself.
struct Pattern {
  std::vector<bool> isPointer;
  // Whether it goes on to the end of the object, as in an array.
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
  // Whether a mark may run the program's code, or read memory that is not a scanned object.
  bool readAnywhere() const { return readAnywhere_; }

  // Whether what such an object keeps alive may change with no write to the object.
  bool isUnwatchable(size_t kind) const {
    return kind >= kBuiltInKinds && (kinds_[kind].descriptor & kTagMask) >= kProcedure;
  }

  unsigned add(const Kind& kind);
  unsigned addProcedure(MarkProcedure procedure);
  // For a program that chooses the number. GC_new_proc leaves the first eight free for that.
  void setProcedure(unsigned index, MarkProcedure procedure);
  // From a bitmap with a bit for each word, from the lowest bit up.
  Descriptor describe(const Address* bitmap, size_t words);
  Descriptor describeArray(Descriptor element, size_t elementBytes);

  // Where pointers that are not at a root may point to, with interior pointers off.
  std::array<bool, kPageBytes> isDisplacement{true};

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
  bool readAnywhere_ = false;
  std::vector<Pattern> patterns_;
  std::map<std::pair<Descriptor, size_t>, Descriptor> arrays_;
};

}  // namespace forkmark::libgc
