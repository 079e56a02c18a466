// The marker's inner loops in AVX-512, where masks and compression take the place of branches.
#include "mark/kernels.h"
#include "mark/prefetch.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>

// These versions of Clang count the widest registers as a feature of their own, which zig turns
// off.
#if __clang_major__ >= 18 && __clang_major__ <= 20
#define FORKMARK_WIDTH ",evex512"
#else
#define FORKMARK_WIDTH ""
#endif
#define FORKMARK_AVX512 \
  __attribute__((target("avx512f,avx512bw,avx512vl,bmi,bmi2,popcnt" FORKMARK_WIDTH)))
#endif

namespace forkmark::mark {

#ifdef __x86_64__
namespace {

constexpr uint32_t kLanes = 16;

FORKMARK_AVX512 __mmask16 firstLanes(size_t count) {
  return _bzhi_u32(0xffff, std::min<size_t>(count, kLanes));
}

// Compressing straight into memory is many times slower on AMD.
FORKMARK_AVX512 uint32_t* storeLanes(uint32_t* out, __mmask16 lanes, __m512i values) {
  _mm512_storeu_si512(out, _mm512_mask_compress_epi32(values, lanes, values));
  return out + _mm_popcnt_u32(lanes);
}

FORKMARK_AVX512 __m512i inEachLane(uint32_t value) {
  return _mm512_set1_epi32(static_cast<int>(value));
}

FORKMARK_AVX512 void storeAddresses(const Word** out, __m512i start, __m256i words) {
  const __m512i bytes = _mm512_maskz_slli_epi64(0xff, _mm512_maskz_cvtepu32_epi64(0xff, words), 2);
  _mm512_storeu_si512(static_cast<void*>(out), _mm512_add_epi64(start, bytes));
}

FORKMARK_AVX512 __m512i scanEntriesOf(const Job& job, __m512i refs, __mmask16 objects) {
  const __m512i blocks = _mm512_maskz_srli_epi32(objects, refs, Layout::BlockShift);
  // Each lane reads the next entry too. The table has one, since the data space follows.
  const __m512i pairs = _mm512_mask_i32gather_epi32(_mm512_setzero_si512(), objects, blocks,
                                                    job.scan, sizeof(ScanEntry));
  return _mm512_and_si512(pairs, inEachLane(0xffff));
}

// This is the arithmetic of `Spaces::wordOf`, whose results fit in 32 bits where there are refs.
FORKMARK_AVX512 bool appendInLanes(const Job& job, const Word* base, const uint32_t* refs,
                                   uint64_t chosen, Batch& batch) {
  const __m512i dataBegin = inEachLane(job.dataBegin);
  const __m512i shift = inEachLane(job.objects.shift);
  const __m512i inSpaceBits = inEachLane((1U << job.objects.shift) - 1);
  const __m512i mostSmall = inEachLane(Batch::kMostSmall);
  const __m512i start = _mm512_set1_epi64(reinterpret_cast<intptr_t>(base));
  size_t count = batch.count;
  unsigned largeArrays = 0;
  for (; chosen != 0; chosen >>= kLanes, refs += kLanes) {
    const auto lanes = static_cast<__mmask16>(chosen);
    const __m512i ref = _mm512_maskz_loadu_epi32(lanes, refs);
    const __m512i how =
        scanEntriesOf(job, ref, _mm512_mask_cmplt_epu32_mask(lanes, ref, dataBegin));
    const __mmask16 kept = _mm512_test_epi32_mask(how, how);
    largeArrays |= _mm512_cmpge_epu32_mask(how, inEachLane(Scan::ArrayHead));

    const __m512i space = _mm512_maskz_srlv_epi32(lanes, ref, shift);
    const __m512i left =
        _mm512_sub_epi32(inEachLane(Layout::BlockGranules),
                         _mm512_and_si512(ref, inEachLane(Layout::BlockGranules - 1)));
    const __m512i reach =
        _mm512_mullo_epi16(left, _mm512_sub_epi32(inEachLane(Layout::GranuleWords), space));
    const __mmask16 small =
        _mm512_mask_cmpge_epu32_mask(_mm512_cmple_epu32_mask(how, mostSmall), reach, mostSmall);
    const __m512i large = _mm512_or_si512(_mm512_maskz_slli_epi32(kept, how, 16), reach);
    storeLanes(&batch.sizes[count], kept, _mm512_mask_mov_epi32(large, small, how));

    const __m512i packed = _mm512_mullo_epi32(_mm512_and_si512(ref, inSpaceBits), space);
    const __m512i word = _mm512_maskz_compress_epi32(
        kept, _mm512_sub_epi32(_mm512_maskz_slli_epi32(kept, ref, Layout::WordShift), packed));
    storeAddresses(&batch.words[count], start, _mm512_maskz_extracti64x4_epi64(0xf, word, 0));
    storeAddresses(&batch.words[count + kLanes / 2], start,
                   _mm512_maskz_extracti64x4_epi64(0xf, word, 1));
    count += _mm_popcnt_u32(kept);
  }
  batch.count = count;
  return largeArrays != 0;
}

// The mutator may be writing the fields. A vector load reads each aligned word whole, as a relaxed
// load does.
FORKMARK_AVX512 uint32_t* gatherInLanes(const Batch& due, const Batch& ahead, size_t& slot,
                                        uint32_t* out, const uint32_t* limit) {
  const size_t count = due.count;
  size_t at = slot;
  while (at < count) {
    prefetch(ahead.words[at]);
    const uint32_t size = due.sizes[at];
    const Word* words = due.words[at++];
    if (size <= Batch::kMostSmall) [[likely]] {
      _mm256_storeu_epi32(out, _mm256_maskz_loadu_epi32(_bzhi_u32(0xff, size), words));
      out += size;
      continue;
    }
    const std::span<const Word> fields = due.largeFields(at - 1);
    size_t done = 0;
    do {
      const __mmask16 lanes = firstLanes(fields.size() - done);
      _mm512_storeu_si512(out + done, _mm512_maskz_loadu_epi32(lanes, fields.data() + done));
      done += kLanes;
    } while (done < fields.size());
    out += fields.size();
    if (out >= limit) break;
  }
  slot = at;
  return out;
}

FORKMARK_AVX512 uint32_t* filterInLanes(const Job& job, uint32_t* words, const uint32_t* end) {
  const __m512i ends =
      _mm512_maskz_loadu_epi32(firstLanes(Layout::SplitSpaces), job.objects.ends.data());
  const __m512i objectsEnd = inEachLane(job.objects.end);
  const __m512i shift = inEachLane(job.objects.shift);
  const __m512i dataBegin = inEachLane(job.dataBegin);
  const __m512i dataEnd = inEachLane(job.dataEnd);
  uint32_t* out = words;
  // The store never passes the next load, since `out` never passes `words`.
  for (; words < end; words += kLanes) {
    const __m512i refs = _mm512_loadu_si512(words);
    const __mmask16 used = _mm512_mask_test_epi32_mask(firstLanes(end - words), refs, refs);
    const __mmask16 low = _mm512_mask_cmplt_epu32_mask(used, refs, objectsEnd);
    const __m512i space = _mm512_maskz_srlv_epi32(low, refs, shift);
    const __mmask16 objects =
        _mm512_mask_cmplt_epu32_mask(low, refs, _mm512_maskz_permutexvar_epi32(low, space, ends));
    const __mmask16 high = _mm512_mask_cmpge_epu32_mask(used, refs, dataBegin);
    out = storeLanes(out, objects | _mm512_mask_cmplt_epu32_mask(high, refs, dataEnd), refs);
  }
  return out;
}

FORKMARK_AVX512 uint32_t* expandInLanes(const WaitingRefs::BlockBits& bits, uint32_t firstRef,
                                        uint32_t* out) {
  const __m512i step = _mm512_set1_epi32(kLanes);
  const __m512i lanes = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
  uint32_t words = 0;
  for (size_t at = 0; at < bits.size(); at += 8) {
    const __m512i eight = _mm512_loadu_si512(&bits[at]);
    words |= uint32_t{_mm512_test_epi64_mask(eight, eight)} << at;
  }
  for (; words != 0; words &= words - 1) {
    const uint32_t at = _tzcnt_u32(words);
    __m512i refs = _mm512_add_epi32(lanes, inEachLane(firstRef + 64 * at));
    for (uint32_t shift = 0; shift < 64; shift += kLanes) {
      out = storeLanes(out, static_cast<__mmask16>(bits[at] >> shift), refs);
      refs = _mm512_add_epi32(refs, step);
    }
  }
  return out;
}

FORKMARK_AVX512 uint32_t* pickInLanes(std::span<const uint32_t> refs, uint32_t least, uint32_t most,
                                      uint32_t* out) {
  for (size_t at = 0; at < refs.size(); at += kLanes) {
    const __mmask16 lanes = firstLanes(refs.size() - at);
    const __m512i some = _mm512_maskz_loadu_epi32(lanes, refs.data() + at);
    const __m512i hash = _mm512_mullo_epi32(_mm512_maskz_srli_epi32(lanes, some, kOwnerShift),
                                            inEachLane(kOwnerFactor));
    const __mmask16 above = _mm512_mask_cmpge_epu32_mask(lanes, hash, inEachLane(least));
    out = storeLanes(out, _mm512_mask_cmple_epu32_mask(above, hash, inEachLane(most)), some);
  }
  return out;
}

// VBMI2 is not used, but it rules out the processors that slow their clock for these instructions.
__attribute__((target("xsave"))) bool hasFastAvx512() {
  constexpr unsigned kNeeded = bit_AVX512F | bit_AVX512BW | bit_AVX512VL | bit_BMI | bit_BMI2;
  // The kernel must save the vector and mask registers.
  constexpr unsigned kSavedState = 0xe6;
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_OSXSAVE) != 0 &&
         (_xgetbv(0) & kSavedState) == kSavedState &&
         __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ebx & kNeeded) == kNeeded &&
         (ecx & bit_AVX512VBMI2) != 0;
}

}  // namespace
#endif

const Kernels& bestKernels() {
#ifdef __x86_64__
  static constexpr Kernels kInLanes{appendInLanes, gatherInLanes, filterInLanes, expandInLanes,
                                    pickInLanes};
  static const bool kHasLanes = hasFastAvx512();
  if (kHasLanes) return kInLanes;
#endif
  return kPortableKernels;
}

}  // namespace forkmark::mark
