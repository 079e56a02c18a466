#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <vector>

#include "libgc/kinds.h"
#include "os/posix_error.h"

namespace forkmark::libgc {

// An object, or a piece of one, that is marked and has yet to be scanned.
struct Work {
  Address object;
  Descriptor descriptor;
};

// It grows by mmap, so any marking thread may use one that the Lock's holder has made.
class MarkStack {
 public:
  // After `makeRoom`, this many entries can be pushed.
  static constexpr size_t kRoom = 128;

  MarkStack() = default;
  ~MarkStack() { release(); }
  MarkStack(const MarkStack&) = delete;
  MarkStack& operator=(const MarkStack&) = delete;

  Work* bottom() const { return bottom_; }
  size_t depth() const { return top - bottom_; }
  // `makeRoom` has nothing to do while the top is under this.
  Work* nearlyFull() const { return bottom_ + capacity_ - kRoom; }

  void makeRoom() {
    if (top >= nearlyFull()) [[unlikely]]
      grow();
  }
  void push(const Work& work) {
    makeRoom();
    *top++ = work;
  }
  // Moves up to kRoom of the oldest entries, which lead to the most work, to another stack.
  void moveTo(MarkStack& other, size_t count) {
    count = std::min(count, kRoom);
    other.makeRoom();
    other.top = std::copy_n(bottom_, count, other.top);
    const size_t refilled = std::min(count, depth() - count);
    std::copy_n(top - refilled, refilled, bottom_);
    top -= count;
  }

 private:
  void grow() {
    void* const larger = os::failsByInjection("markStack")
                             ? MAP_FAILED
                             : mmap(nullptr, 4 * capacity_ * sizeof(Work), PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (larger == MAP_FAILED) {
      top = bottom_ + depth() / 2;
      hasDroppedWork = true;
      return;
    }
    top = std::copy(bottom_, top, static_cast<Work*>(larger));
    release();
    bottom_ = static_cast<Work*>(larger);
    capacity_ *= 4;
  }
  void release() {
    if (bottom_ != first_.data()) munmap(bottom_, capacity_ * sizeof(Work));
  }

  std::vector<Work> first_ = std::vector<Work>(1023);
  Work* bottom_ = first_.data();
  size_t capacity_ = first_.size();

 public:
  Work* top = bottom_;
  // Set when there was no memory to grow. The marker must then scan all that it has marked again.
  bool hasDroppedWork = false;
};

}  // namespace forkmark::libgc
