#include "libgc/links.h"

namespace forkmark::libgc {
namespace {

// A link's holder may have been freed, and its memory unmapped.
bool isWritable(const Heap& heap, Address link) {
  return !heap.pages.contains(link) || heap.baseOf(link) != 0;
}

void takeWriteFault(const void* word) {
  os::populate({pointerTo<std::byte>(addressOf(word)), kWordBytes});
}

}  // namespace

Links::Outcome Links::add(Address link, Address target) {
  suspects.add(link);
  if (auto* const entry = targets_.find(link)) {
    entry->value = target;
    return kDuplicate;
  }
  return targets_.insert(link, target) ? kSuccess : kNoMemory;
}

bool Links::remove(Address link) {
  auto* const entry = targets_.find(link);
  if (entry != nullptr) targets_.erase(*entry);
  return entry != nullptr;
}

Links::Outcome Links::move(Address from, Address to) {
  const auto* const entry = targets_.find(from);
  if (entry == nullptr) return kNotFound;
  if (from == to) return kSuccess;
  if (targets_.find(to) != nullptr) return kDuplicate;
  const Address target = entry->value;
  remove(from);
  return add(to, target);
}

// The first write to a page after a fork is slow, and should not fall in the pause.
bool Links::siftSuspects(const Heap& heap, std::set<Address>& pagesToWrite) {
  return suspects.sift(targets_, [&](const auto& entry) {
    const bool willBeCleared = heap.isDead(entry.value);
    if (!willBeCleared && !heap.isDead(entry.key)) return false;
    takeWriteFault(&entry);
    if (willBeCleared && isWritable(heap, entry.key) &&
        (!heap.pages.contains(entry.key) ||
         pagesToWrite.insert(entry.key / kPageBytes * kPageBytes).second)) {
      takeWriteFault(pointerTo(entry.key));
    }
    return true;
  });
}

size_t Links::clearDead(const Heap& heap) {
  const size_t before = count();
  suspects.eraseIf(
      targets_,
      [&heap](const auto& entry) {
        if (!heap.isDead(entry.value)) return false;
        if (isWritable(heap, entry.key)) *pointerTo<void*>(entry.key) = nullptr;
        return true;
      },
      [&heap](const auto& entry) __attribute__((always_inline)) {
        heap.prefetchState(entry.value);
        heap.prefetchState(entry.key);
        __builtin_prefetch(pointerTo(entry.key), 1);
      });
  return before - count();
}

void Links::dropDangling(const Heap& heap) {
  suspects.eraseIf(
      targets_, [&heap](const auto& entry) { return heap.isDead(entry.key); },
      [&heap](const auto& entry) __attribute__((always_inline)) { heap.prefetchState(entry.key); });
  targets_.shrink();
}

}  // namespace forkmark::libgc
