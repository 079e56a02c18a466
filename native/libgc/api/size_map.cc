// What Boehm calls its size map: the size of the slot that a request gets.
#include "libgc/collector.h"

using namespace forkmark::libgc;

// All ones for a request that takes whole pages.
FORKMARK_API size_t GC_get_size_map_at(int bytes) {
  if (bytes < 0 || bytes + padBytes > kLargestSlotBytes) return SIZE_MAX;
  return kSizeClasses.classes[classOf(bytes + padBytes)].granules * kGranuleBytes;
}
