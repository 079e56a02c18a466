#include "mark/kernels.h"

#include <bit>

#include "mark/direct_image.h"
#include "mark/prefetch.h"

namespace forkmark::mark {
namespace {

bool appendPortably(const Job& job, const Word* base, const uint32_t* refs, uint64_t chosen,
                    Batch& batch) {
  const auto from = [&](auto image) { return batch.append(job, image, refs, chosen); };
  return job.objects.isSplit() ? from(DirectImage<true>(base, job.objects))
                               : from(DirectImage<false>(base, job.objects));
}

uint32_t* gatherPortably(const Batch& due, const Batch& ahead, size_t& slot, uint32_t* out,
                         const uint32_t* limit) {
  const size_t count = due.count;
  size_t at = slot;
  while (at < count) {
    prefetch(ahead.words[at]);
    const uint32_t size = due.sizes[at];
    const Word* words = due.words[at++];
    if (size <= Batch::kMostSmall) [[likely]] {
      // Copying in pairs saves half of the branches on an object's size.
      for (uint32_t i = 0; i < size; i += 2) {
        out[i] = words[i].load(kRelaxed);
        out[i + 1] = words[i + 1].load(kRelaxed);
      }
      out += size;
      continue;
    }
    for (const Word& word : due.largeFields(at - 1)) *out++ = word.load(kRelaxed);
    if (out >= limit) break;
  }
  slot = at;
  return out;
}

uint32_t* filterPortably(const Job& job, uint32_t* words, const uint32_t* end) {
  // Most often all that is not null lies in one space, which its extremes show.
  uint32_t belowLeast = UINT32_MAX;
  uint32_t most = 0;
  uint32_t* out = words;
  for (const uint32_t word : std::span<const uint32_t>(words, end)) {
    belowLeast = std::min(belowLeast, word - 1);
    most = std::max(most, word);
    *out = word;
    out += word != 0 ? 1 : 0;
  }
  if (job.objects.hold(most) && ((belowLeast + 1) ^ most) >> job.objects.shift == 0) return out;
  const Bounds bounds(job);
  for (const uint32_t word : std::span(words, std::exchange(out, words))) {
    *out = word;
    out += bounds.admit(word) ? 1 : 0;
  }
  return out;
}

uint32_t* expandPortably(const WaitingRefs::BlockBits& bits, uint32_t firstRef, uint32_t* out) {
  for (const uint64_t word : bits) {
    for (uint64_t rest = word; rest != 0; rest &= rest - 1) {
      *out++ = firstRef + std::countr_zero(rest);
    }
    firstRef += 64;
  }
  return out;
}

uint32_t* pickPortably(std::span<const uint32_t> refs, uint32_t least, uint32_t most,
                       uint32_t* out) {
  for (const uint32_t ref : refs) {
    *out = ref;
    out += ownerHash(ref) - least <= most - least ? 1 : 0;
  }
  return out;
}

}  // namespace

const Kernels kPortableKernels{appendPortably, gatherPortably, filterPortably, expandPortably,
                               pickPortably};

}  // namespace forkmark::mark
