#include "mark/cached_image.h"

#include <algorithm>

namespace forkmark::mark {
namespace {

constexpr size_t kWindowWords = 128;
// With process_vm_readv, this many windows cost about as much as one block.
constexpr size_t kMostWindows = 6;

}  // namespace

CachedImage::CachedImage(const Job& job, const Word* allocated, size_t cacheBlocks, Read read)
    : scan_(job.scan),
      objectBlocks_(job.objects.end >> Layout::BlockShift),
      read_(std::move(read)),
      cache_(job, allocated, cacheBlocks),
      waiting_(job.worklists[0].waiting),
      buffers_(kBufferCount * Layout::BlockWords) {}

size_t CachedImage::resume(uint32_t* refs, size_t most) {
  const std::optional<uint32_t> block = waiting_.block();
  if (!block) return 0;
  if (needsNoRead(*block)) return waiting_.take(refs, most);
  if (prefersWindow(*block)) {
    waiting_.take(refs, 1);
    loadWindow(refs[0]);
    if (!inWindow(refs[0])) open(*block);
    return 1;
  }
  open(*block);
  return waiting_.take(refs, most);
}

bool CachedImage::endsInWindow(size_t word) {
  size_t count = scan_[word / Layout::BlockWords].load(kRelaxed);
  if (count == Scan::SmallArray) count = size_t{1} + in(kWindow, word)->load(kRelaxed);
  return word + count <= window_.first + window_.count;
}

bool CachedImage::prefersWindow(uint32_t block) {
  if (!cache_.isFull()) return false;
  if (window_.first / Layout::BlockWords != block) windowsRead_ = 0;
  return windowsRead_ + waiting_.count() <= kMostWindows;
}

void CachedImage::loadWindow(uint32_t ref) {
  const size_t word = size_t{ref} << Layout::WordShift;
  const size_t inBlock = word % Layout::BlockWords;
  const size_t before = std::min(inBlock, kWindowWords / 2);
  window_ = {word - before, std::min(kWindowWords, Layout::BlockWords - inBlock + before)};
  windowsRead_++;
  fill(kWindow, window_);
}

void CachedImage::open(uint32_t block) {
  if (openBlock_ != kNoBlock) cache_.add(static_cast<uint32_t>(openBlock_), in(kOpen, 0));
  openBlock_ = block;
  fill(kOpen, {size_t{block} * Layout::BlockWords, Layout::BlockWords});
}

// The marker asks for each block of roots once.
const Word* CachedImage::roots(size_t word) {
  fill(kRoots, {word - word % Layout::BlockWords, Layout::BlockWords});
  return in(kRoots, word);
}

void CachedImage::fill(Buffer buffer, WordSpan span) {
  const os::Bytes into = std::as_writable_bytes(std::span(in(buffer, span.first), span.count));
  failed_ = failed_ || !read_(span.first * sizeof(Word), into);
  if (failed_) std::ranges::fill(into, std::byte{0});
}

}  // namespace forkmark::mark
