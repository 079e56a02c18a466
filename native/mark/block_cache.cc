#include "mark/block_cache.h"

#include <algorithm>
#include <new>

namespace forkmark::mark {

BlockCache::BlockCache(const Job& job, const Word* allocated, size_t capacityBlocks)
    : job_(job),
      allocated_(allocated),
      places_(job.objects.end >> Layout::BlockShift),
      ringEnd_(kRingStart +
               std::max<size_t>(std::min(capacityBlocks, places_.size()), 1) * Layout::BlockWords),
      memory_(os::roundUp((ringEnd_ + Layout::BlockWords) * sizeof(Word), Layout::BlockBytes),
              Layout::ChunkBytes),
      words_(memory_.as<Word>()) {
  if (!os::commit(memory_.bytes())) throw std::bad_alloc();
  os::preferHugePages(memory_.bytes());
}

void BlockCache::add(uint32_t block, const Word* words) {
  const uint32_t how = job_.scan[block].load(kRelaxed);
  // A block of a large array is scanned in one go.
  if (how >= Scan::ArrayHead) return;
  Bitmap objects;
  const size_t objectCount = findUnscanned(block, objects);
  if (objectCount == 0 || how == 0) {
    places_[block] = {kZeros, 0};
    return;
  }
  const size_t digestWords = kIndexWords + objectCount * how;
  const bool whole = how == Scan::SmallArray || digestWords > Layout::BlockWords;
  makeRoom(whole ? Layout::BlockWords : digestWords);
  places_[block] = {next_, whole ? kWhole : how};
  oldestFirst_.push_back(block);
  if (!whole) {
    next_ += writeDigest(words, objects, how);
    return;
  }
  for (const Word& word : std::span(words, Layout::BlockWords)) {
    words_[next_++].store(word.load(kRelaxed), kRelaxed);
  }
}

size_t BlockCache::findUnscanned(uint32_t block, Bitmap& objects) const {
  size_t count = 0;
  for (size_t i = 0; i < objects.size(); i++) {
    const size_t word = block * objects.size() + i;
    objects[i] = allocated_[word].load(kRelaxed) & ~job_.marks[word].load(kRelaxed);
    if (objects[i] != 0) count += std::popcount(objects[i]);
  }
  return count;
}

// Returns the digest's length in words.
uint32_t BlockCache::writeDigest(const Word* words, const Bitmap& objects, uint32_t fieldCount) {
  Word* const digest = words_ + next_;
  uint32_t length = kIndexWords;
  for (size_t group = 0; group < objects.size(); group++) {
    digest[2 * group + 1].store(length, kRelaxed);
    uint32_t kept = 0;
    for (uint32_t rest = objects[group]; rest != 0; rest &= rest - 1) {
      const int granule = std::countr_zero(rest);
      const size_t first = (group * 32 + granule) << Layout::WordShift;
      if (first + fieldCount > Layout::BlockWords) break;
      uint32_t anyRef = 0;
      for (size_t i = 0; i < fieldCount; i++) {
        const uint32_t ref = words[first + i].load(kRelaxed);
        digest[length + i].store(ref, kRelaxed);
        anyRef |= ref;
      }
      // This avoids a branch, since objects without refs come at random.
      const auto keep = static_cast<uint32_t>(anyRef != 0);
      length += keep * fieldCount;
      kept |= keep << granule;
    }
    digest[2 * group].store(kept, kRelaxed);
  }
  return length;
}

void BlockCache::makeRoom(size_t wordCount) {
  if (next_ + wordCount > ringEnd_) {
    dropOldestBefore(ringEnd_);
    next_ = kRingStart;
    hasWrapped_ = true;
  }
  dropOldestBefore(next_ + wordCount);
}

void BlockCache::dropOldestBefore(size_t end) {
  for (; !oldestFirst_.empty(); oldestFirst_.pop_front()) {
    Place& place = places_[oldestFirst_.front()];
    if (place.offset < next_ || place.offset >= end) return;
    place = {};
  }
}

}  // namespace forkmark::mark
