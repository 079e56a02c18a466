#pragma once

#include <vector>

#include "libgc/address_table.h"

namespace forkmark::libgc {

// The keys of a table that a remark must look at: those that the clone found in doubt, and those
// registered since the capture. While nothing is tracked, every key is suspect.
class Suspects {
 public:
  void startTracking() { isTracking_ = true; }
  void stopTracking() { *this = {}; }

  void add(Address key) {
    // A program that never allocates could otherwise add keys for ever.
    if (unsifted_.size() + sifted_.size() == kMost) stopTracking();
    if (isTracking_) unsifted_.push_back(key);
  }

  // Looks at a few more, and keeps those that `staysSuspect`. False if there were none left.
  template <class Value, class Judge>
  bool sift(const AddressTable<Value>& table, const Judge& staysSuspect) {
    if (unsifted_.empty()) return false;
    for (size_t left = kSiftedAtOnce; left > 0 && !unsifted_.empty(); left--) {
      auto* const entry = table.find(unsifted_.back());
      unsifted_.pop_back();
      if (entry != nullptr && staysSuspect(*entry)) sifted_.push_back(entry->key);
    }
    return true;
  }

  void siftAgain() {
    unsifted_.insert(unsifted_.end(), sifted_.begin(), sifted_.end());
    sifted_.clear();
  }

  // As the table's own call, but for the suspects alone. Some time before an entry is visited,
  // `prefetch` gets it, since a pause would otherwise go to one cache miss after another.
  template <class Value, class Visit, class Prefetch>
  void eraseIf(AddressTable<Value>& table, const Visit& visit, const Prefetch& prefetch) const {
    if (!isTracking_) return table.eraseIf(visit);
    for (const std::vector<Address>* keys : {&sifted_, &unsifted_}) {
      for (size_t at = 0; at < keys->size(); at++) {
        if (at + 2 * kAhead < keys->size()) table.prefetch((*keys)[at + 2 * kAhead]);
        if (at + kAhead < keys->size()) {
          if (const auto* const later = table.find((*keys)[at + kAhead])) prefetch(*later);
        }
        auto* const entry = table.find((*keys)[at]);
        if (entry != nullptr && visit(*entry)) table.erase(*entry);
      }
    }
  }

  template <class Value, class Visit>
  void forEach(AddressTable<Value>& table, const Visit& visit) const {
    eraseIf(
        table, [&visit](const auto& entry) { return visit(entry), false; }, [](const auto&) {});
  }

 private:
  static constexpr size_t kMost = size_t{1} << 24;
  static constexpr size_t kAhead = 8;
  static constexpr size_t kSiftedAtOnce = 64;

  bool isTracking_ = false;
  std::vector<Address> unsifted_;
  std::vector<Address> sifted_;
};

}  // namespace forkmark::libgc
