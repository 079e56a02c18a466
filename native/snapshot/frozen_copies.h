// Freezing by plain copying: for the ranges that a clone cannot hold, or where there is no clone.
#pragma once

#include <cstring>
#include <unordered_map>

#include "snapshot/frozen.h"

namespace forkmark::capture {

class FrozenCopies final : public Frozen {
 public:
  void add(size_t index, os::Bytes live) {
    if (live.empty()) return;
    // Not a vector, which would write every page twice.
    std::unique_ptr<std::byte[]> copy(new std::byte[live.size()]);
    std::memcpy(copy.get(), live.data(), live.size());
    copies_[index] = std::move(copy);
  }

  bool has(size_t index) const { return copies_.contains(index); }

  void visit(size_t index, std::span<const Extent> extents, const Visit& visit) override {
    for (const auto [offset, length] : extents) visit(offset, {&copies_.at(index)[offset], length});
  }

  int clonePid() const override { return 0; }

 private:
  std::unordered_map<size_t, std::unique_ptr<std::byte[]>> copies_;
};

}  // namespace forkmark::capture
