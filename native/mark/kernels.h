// The marker's inner loops that vector instructions make faster.
#pragma once

#include "mark/batch.h"
#include "mark/waiting_refs.h"

namespace forkmark::mark {

// Each marking thread owns an equal range of this hash, which deals out runs of blocks.
inline constexpr uint32_t kOwnerShift = Layout::BlockShift + 3;
inline constexpr uint32_t kOwnerFactor = 0x9e3779b1;
inline uint32_t ownerHash(uint32_t ref) { return (ref >> kOwnerShift) * kOwnerFactor; }

// Each may write up to 16 words of rubbish past the end that it returns.
struct Kernels {
  // Does what `Batch::append` does, for an image that is mapped at `base`.
  bool (*append)(const Job& job, const Word* base, const uint32_t* refs, uint64_t chosen,
                 Batch& batch);
  // Copies the ref fields of `due`'s objects from `slot` on, and stops after the one that passes
  // `limit`. Meanwhile it prefetches the same slots of `ahead`.
  uint32_t* (*gather)(const Batch& due, const Batch& ahead, size_t& slot, uint32_t* out,
                      const uint32_t* limit);
  // Keeps the words that may name an object or data, in order.
  uint32_t* (*filter)(const Job& job, uint32_t* words, const uint32_t* end);
  // Lists the refs of a block whose bits are set.
  uint32_t* (*expand)(const WaitingRefs::BlockBits& bits, uint32_t firstRef, uint32_t* out);
  // Lists the refs whose `ownerHash` is from `least` to `most`.
  uint32_t* (*pick)(std::span<const uint32_t> refs, uint32_t least, uint32_t most, uint32_t* out);
};

extern const Kernels kPortableKernels;
// The fastest that this processor runs.
const Kernels& bestKernels();

}  // namespace forkmark::mark
