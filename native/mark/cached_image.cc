#include "mark/cached_image.h"

#include <algorithm>
#include <new>

namespace forkmark::mark {
namespace {

constexpr size_t kWindowWords = 128;
// About as many windows as cost the same as one block, with process_vm_readv.
constexpr size_t kMostWindows = 4;
constexpr size_t kMostCacheBlocks = 1 << 15;

}  // namespace

CachedImage::CachedImage(const Job& job, size_t cacheBlocks, Read read)
    : scan_(job.scan),
      read_(std::move(read)),
      slotOf_(job.objectEnd >> Layout::BlockShift, kWindowSlot),
      blockIn_(std::clamp<size_t>(std::min(cacheBlocks, slotOf_.size()), 1, kMostCacheBlocks)),
      slots_((kFirstCacheSlot + blockIn_.size()) * Layout::BlockBytes, Layout::ChunkBytes),
      deferred_(static_cast<uint32_t>(slotOf_.size())) {
  if (!os::commit(slots_.bytes())) throw std::bad_alloc();
  os::preferHugePages(slots_.bytes());
}

size_t CachedImage::resume(uint32_t* refs, size_t most) {
  const std::optional<uint32_t> block = deferred_.block();
  if (!block) return 0;
  if (slotOf_[*block] != kWindowSlot) return deferred_.take(refs, most);
  if (!prefersWindow(*block)) {
    loadBlock(*block);
    return deferred_.take(refs, most);
  }
  deferred_.take(refs, 1);
  loadWindow(refs[0]);
  if (!inWindow(refs[0])) loadBlock(*block);
  return 1;
}

bool CachedImage::endsInWindow(size_t word) const {
  size_t count = scan_[word / Layout::BlockWords].load(kRelaxed);
  if (count == Scan::SmallArray) {
    count = size_t{1} + wordsOf(kWindowSlot)[word % Layout::BlockWords].load(kRelaxed);
  }
  return word + count <= window_.first + window_.count;
}

bool CachedImage::prefersWindow(uint32_t block) {
  if (blocksLoaded_ < blockIn_.size()) return false;
  if (window_.first / Layout::BlockWords != block) windowsRead_ = 0;
  return windowsRead_ + deferred_.count() <= kMostWindows;
}

void CachedImage::loadWindow(uint32_t ref) {
  const size_t word = size_t{ref} << Layout::WordShift;
  const size_t inBlock = word % Layout::BlockWords;
  const size_t before = std::min(inBlock, kWindowWords / 2);
  window_ = {word - before, std::min(kWindowWords, Layout::BlockWords - inBlock + before)};
  windowsRead_++;
  fill(kWindowSlot, window_);
}

void CachedImage::loadBlock(uint32_t block) {
  const size_t index = blocksLoaded_ % blockIn_.size();
  if (blocksLoaded_++ >= blockIn_.size()) slotOf_[blockIn_[index]] = kWindowSlot;
  blockIn_[index] = block;
  slotOf_[block] = static_cast<uint16_t>(kFirstCacheSlot + index);
  fill(slotOf_[block], {size_t{block} * Layout::BlockWords, Layout::BlockWords});
}

// The marker reads each block of roots once, so they stay out of the cache.
size_t CachedImage::loadRoots(size_t block) {
  fill(kRootSlot, {block * Layout::BlockWords, Layout::BlockWords});
  return kRootSlot;
}

void CachedImage::fill(size_t slot, WordSpan span) {
  const size_t firstWord = slot * Layout::BlockWords + span.first % Layout::BlockWords;
  const os::Bytes into =
      slots_.bytes().subspan(firstWord * sizeof(Word), span.count * sizeof(Word));
  failed_ = failed_ || !read_(span.first * sizeof(Word), into);
  if (failed_) std::ranges::fill(into, std::byte{0});
}

}  // namespace forkmark::mark
