#include "mark/marker.h"

namespace forkmark::mark {

Trouble markMapped(const Job& job, const void* base, Place place, bool (*orphaned)()) {
  DirectImage image(base);
  if (job.threadCount == 1) return markAlone(job, image, place, orphaned);
  return Marker<DirectImage, true>(job, image, place, orphaned).run();
}

}  // namespace forkmark::mark
