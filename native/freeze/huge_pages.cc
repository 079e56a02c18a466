#include "freeze/huge_pages.h"

#include <algorithm>

#include "layout.h"
#include "os/clock.h"
#include "os/threads.h"

namespace forkmark::freeze {
namespace {

// Unlike sleepNs this is no cancellation point, so a thread unknown to the C library may call it.
void rest(uint64_t ns) { os::waitOnWord(std::atomic<uint32_t>{0}, 0, ns); }

// The kernel passes over a chunk that is still whole or was given back. A copy blocks mmap, and
// on older kernels every page fault, so each is followed by a rest of equal length.
void collapseChunks(os::Bytes chunks, const std::atomic<bool>& stop) {
  for (size_t at = 0; at < chunks.size() && !stop; at += Layout::ChunkBytes) {
    const uint64_t startNs = os::monotonicNs();
    os::collapse(chunks.subspan(at, Layout::ChunkBytes));
    const uint64_t tookNs = os::monotonicNs() - startNs;
    if (tookNs > 50'000) rest(std::min<uint64_t>(tookNs, 500'000));
  }
}

}  // namespace

// Nearly every write may fault meanwhile, so the chunks in hand are set apart: several at a time,
// since doing so can stall the mutator behind the kernel's own page scanners.
void rejoinHugePages(os::Bytes chunks, const std::atomic<bool>& stop) {
  constexpr size_t kGroupBytes = 8 * size_t{Layout::ChunkBytes};
  for (size_t at = 0; at < chunks.size() && !stop; at += kGroupBytes) {
    const os::Bytes group = chunks.subspan(at, std::min(kGroupBytes, chunks.size() - at));
    os::setApart(group, true);
    collapseChunks(group, stop);
    os::setApart(group, false);
  }
}

// This blocks mmap too. But the mutator faults until it is done, so the rests are few, and only
// long enough for a waiting thread to wake.
void unprotectPages(os::Bytes chunks, const std::atomic<bool>& stop, void (*unprotect)(os::Bytes)) {
  constexpr uint64_t kStintNs = 1'000'000;
  uint64_t restedNs = os::monotonicNs();
  for (size_t at = 0; at < chunks.size() && !stop; at += Layout::ChunkBytes) {
    unprotect(chunks.subspan(at, Layout::ChunkBytes));
    if (os::monotonicNs() - restedNs < kStintNs) continue;
    rest(10'000);
    restedNs = os::monotonicNs();
  }
}

}  // namespace forkmark::freeze
