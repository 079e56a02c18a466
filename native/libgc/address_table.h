#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <span>

#include "libgc/own_memory.h"

namespace forkmark::libgc {

// A hash table by address, with linear probing. Unlike the standard ones it can tell its caller
// that there is no memory, and a mark can walk it in order. The key 0 stands for an empty entry.
template <class Value>
class AddressTable {
 public:
  struct Entry {
    Address key;
    Value value;
  };

  size_t count() const { return count_; }

  Entry* find(Address key) const {
    if (count_ == 0) return nullptr;
    Entry& entry = probe(key);
    return entry.key != 0 ? &entry : nullptr;
  }

  // GCC drops the call of a function that does nothing but prefetch, unless it is inlined first.
  [[gnu::always_inline]] void prefetch(Address key) const {
    if (count_ > 0) __builtin_prefetch(&entries_[homeOf(key)]);
  }

  // For a key that is not in the table. False if there is no memory.
  bool insert(Address key, const Value& value) {
    if (4 * count_ >= 3 * entries_.size() && !resize(std::max(2 * entries_.size(), kLeastEntries)))
      return false;
    probe(key) = {key, value};
    count_++;
    return true;
  }

  // Moves later entries back into the gap, so it makes every pointer to an entry stale.
  void erase(Entry& entry) {
    size_t gap = &entry - entries_.data();
    for (size_t at = next(gap); entries_[at].key != 0; at = next(at)) {
      if (((at - homeOf(entries_[at].key)) & mask()) < ((at - gap) & mask())) continue;
      entries_[gap] = entries_[at];
      gap = at;
    }
    entries_[gap] = {};
    count_--;
  }

  // Erases each entry for which `visit` returns true. One that stays may be visited twice.
  template <class Visit>
  void eraseIf(const Visit& visit) {
    for (Entry& entry : entries_) {
      while (entry.key != 0 && visit(entry)) erase(entry);
    }
  }

  template <class Visit>
  void forEach(const Visit& visit) const {
    for (const Entry& entry : entries_) {
      if (entry.key != 0) visit(entry);
    }
  }

  // Gives memory back after a burst.
  void shrink() {
    if (entries_.size() > kLeastEntries && 16 * count_ < entries_.size())
      resize(std::max(std::bit_ceil(4 * count_), kLeastEntries));
  }

 private:
  static constexpr size_t kLeastEntries = 256;

  size_t mask() const { return entries_.size() - 1; }
  size_t next(size_t at) const { return (at + 1) & mask(); }
  // The high bits of the product are the well-mixed ones.
  size_t homeOf(Address key) const { return key * 0x9e3779b97f4a7c15U >> std::countl_zero(mask()); }

  Entry& probe(Address key) const {
    size_t at = homeOf(key);
    while (entries_[at].key != key && entries_[at].key != 0) at = next(at);
    return entries_[at];
  }

  bool resize(size_t size) {
    auto* const fresh = static_cast<Entry*>(tryMap(size * sizeof(Entry)));
    if (fresh == nullptr) return false;
    madvise(fresh, size * sizeof(Entry), MADV_HUGEPAGE);
    const std::span<Entry> old = std::exchange(entries_, {fresh, size});
    for (const Entry& entry : old) {
      if (entry.key != 0) probe(entry.key) = entry;
    }
    if (!old.empty()) munmap(old.data(), old.size_bytes());
    return true;
  }

  std::span<Entry> entries_;
  size_t count_ = 0;
};

}  // namespace forkmark::libgc
