#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "libgc/base.h"

namespace forkmark::libgc {

inline constexpr size_t kGranuleBytes = 16;
inline constexpr size_t kPageBytes = 4096;
inline constexpr size_t kPageGranules = kPageBytes / kGranuleBytes;
// Anything larger takes whole pages.
inline constexpr size_t kLargestSlotBytes = 8192;
inline constexpr size_t kClassCount = 64;

// A span is a run of pages that holds slots of one size and kind.
struct SizeClass {
  uint32_t granules;
  uint32_t spanPages;
  uint32_t slots;
};

struct SizeClasses {
  std::array<SizeClass, kClassCount> classes{};
  std::array<uint8_t, kLargestSlotBytes / kGranuleBytes + 1> byGranules{};

  // Every size up to 256 bytes. Then eight classes for each doubling, each stretched as far as it
  // can be without losing a slot. Every power of two is a class, which aligned objects rely on.
  constexpr SizeClasses() {
    for (uint32_t index = 0, next = 0; next < byGranules.size(); index++) {
      const uint32_t step = std::max(std::bit_floor(next) / 8, 1U);
      const uint32_t rounded = std::max((next + step - 1) / step * step, 1U);
      const uint32_t pages = rounded <= 32 ? 4 : rounded <= 128 ? 8 : 16;
      const uint32_t slots = pages * kPageGranules / rounded;
      classes[index] = {static_cast<uint32_t>(pages * kPageGranules / slots), pages, slots};
      while (next <= classes[index].granules) byGranules[next++] = index;
    }
  }
};

inline constexpr SizeClasses kSizeClasses;

inline size_t classOf(size_t bytes) {
  return kSizeClasses.byGranules[(bytes + kGranuleBytes - 1) / kGranuleBytes];
}

}  // namespace forkmark::libgc
