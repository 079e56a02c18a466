#include "mark/marker.h"

namespace forkmark::mark {

namespace {

template <class Image>
Trouble markDirectly(const Job& job, const void* base, Place place, bool (*orphaned)()) {
  Image image(base, job.objects);
  if (job.threadCount == 1) return markAlone(job, image, place, orphaned);
  return Marker<Image, true>(job, image, place, orphaned).run();
}

template <class Image>
bool stepDirectly(const Job& job, const void* base, std::span<const Word> refs, uint64_t budgetNs) {
  // Objects scanned between readings of the clock: a few microseconds of work.
  constexpr size_t kObjectsPerReading = 1024;
  const uint64_t deadlineNs = os::monotonicNs() + budgetNs;
  Image image(base, job.objects);
  Tracer<Image, false> tracer(job, image, job.worklists[0]);
  tracer.visit(refs.data(), refs.size());
  while (tracer.scan(kObjectsPerReading) && os::monotonicNs() < deadlineNs) {
  }
  return !job.worklists[0].isEmpty();
}

}  // namespace

bool markStep(const Job& job, const void* base, std::span<const Word> refs, uint64_t budgetNs) {
  return job.objects.isSplit() ? stepDirectly<DirectImage<true>>(job, base, refs, budgetNs)
                               : stepDirectly<DirectImage<false>>(job, base, refs, budgetNs);
}

Trouble markMapped(const Job& job, const void* base, Place place, bool (*orphaned)()) {
  return job.objects.isSplit() ? markDirectly<DirectImage<true>>(job, base, place, orphaned)
                               : markDirectly<DirectImage<false>>(job, base, place, orphaned);
}

}  // namespace forkmark::mark
