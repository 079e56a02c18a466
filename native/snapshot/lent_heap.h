// Takes an open heap into a clone that goes on using it. Linux only.
#pragma once

#include <array>

#include "collect/backend.h"

namespace forkmark::capture {

class LentHeap {
 public:
  // In the parent, with no write to the heap between this and the fork.
  explicit LentHeap(std::unique_ptr<collect::Backend>& backend)
      : backend_(&backend), arenaCopy_(backend->copyForClone()) {}

  // What is otherwise kept from forks.
  std::array<os::Bytes, 4> ranges() const;

  // In the clone. Replaces all that is shared with the parent, and the back end, whose threads are
  // gone, with one that marks in place. Shared marks read as zeros afterwards.
  void adopt();

 private:
  std::unique_ptr<collect::Backend>* backend_;
  os::Mapping arenaCopy_;
};

}  // namespace forkmark::capture
