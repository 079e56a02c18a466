#include "mark/marker.h"

namespace forkmark::mark {

namespace {

template <class Image>
Trouble markDirectly(const Job& job, const void* base, Place place, bool (*orphaned)()) {
  Image image(base, job.objects);
  if (job.threadCount == 1) return markAlone(job, image, place, orphaned);
  return Marker<Image, true>(job, image, place, orphaned).run();
}

}  // namespace

Trouble markMapped(const Job& job, const void* base, Place place, bool (*orphaned)()) {
  return job.objects.isSplit() ? markDirectly<DirectImage<true>>(job, base, place, orphaned)
                               : markDirectly<DirectImage<false>>(job, base, place, orphaned);
}

}  // namespace forkmark::mark
