#pragma once

#include <vector>

#include "libgc/base.h"

namespace forkmark::libgc {

// What the program has put into one of the collector's own tables, which no write watch sees.
class Notes {
 public:
  void start() { isOn_ = true; }
  void stop() { *this = {}; }
  bool isOn() const { return isOn_; }
  void add(Address address) {
    if (isOn_ && isWhole()) list_.push_back(address);
  }
  // A program that never allocates could otherwise add for ever.
  bool isWhole() const { return list_.size() < kMost; }
  bool isEmpty() const { return list_.empty(); }
  Address take() {
    const Address last = list_.back();
    list_.pop_back();
    return last;
  }

 private:
  static constexpr size_t kMost = size_t{1} << 24;

  bool isOn_ = false;
  std::vector<Address> list_;
};

}  // namespace forkmark::libgc
