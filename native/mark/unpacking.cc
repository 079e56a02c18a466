#include "mark/unpacking.h"

#include <algorithm>
#include <cstring>

namespace forkmark::mark {

CachedImage::Read unpacking(const Job& job, const Word* allocated, CachedImage::Read read) {
  return
      [&job, allocated, read = std::move(read), packed = std::vector<uint32_t>(Layout::BlockWords)](
          size_t offset, os::Bytes into) mutable {
        const Spaces& spaces = job.objects;
        const size_t granule = offset / Layout::GranuleBytes;
        const auto first = static_cast<uint32_t>(granule);
        // Roots, and the first space, are not packed.
        if (granule >= spaces.end || first >> spaces.shift == 0) return read(offset, into);

        const size_t stride = spaces.wordsPerGranule(first);
        const size_t refCount = job.scan[first >> Layout::BlockShift].load(kRelaxed);
        const size_t granules = into.size() / Layout::GranuleBytes;
        const size_t words =
            std::min(granules * stride + refCount, granulesLeftInBlock(first) * stride);
        std::ranges::fill(into, std::byte{0});
        if (refCount == 0) return true;
        if (!read(spaces.wordOf(first) * sizeof(Word),
                  std::as_writable_bytes(std::span(packed).first(words)))) {
          return false;
        }
        for (size_t i = 0; i < granules; i++) {
          if ((allocated[(first + i) / 32].load(kRelaxed) >> (first + i) % 32 & 1) == 0) continue;
          const size_t count =
              std::min({refCount, words - i * stride, (granules - i) * Layout::GranuleWords});
          std::memcpy(&into[i * Layout::GranuleBytes], &packed[i * stride], count * sizeof(Word));
        }
        return true;
      };
}

}  // namespace forkmark::mark
