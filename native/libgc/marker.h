#pragma once

#include "libgc/heap.h"
#include "libgc/roots.h"

namespace forkmark::libgc {

// One conservative mark, in place or in a clone. It writes only to `unreached`.
//
// Like the Node heap's marker it is depth first, with a queue of objects that are being prefetched.
// It is not that marker, since here any word may point anywhere into an object, and a descriptor or
// the program's own procedure says which words count.
class Marker {
 public:
  // `tick` is called every few tens of microseconds.
  Marker(const Heap& heap, void (*tick)());
  ~Marker() { current_ = nullptr; }
  // For the program's mark procedures. Null outside a mark.
  static Marker* current() { return current_; }

  // Starts afresh, and marks all that the roots and the uncollectable objects lead to.
  void markFrom(const RootSet& roots);

  // These take effect at the next `finish`. A root may point anywhere into its object.
  void visitRoot(Address word) { visit<true>(word); }
  void visitField(Address word);
  // What an object points to, but not the object. With `ignoreSelf`, not even through those fields.
  void visitFieldsOf(Address object, bool ignoreSelf);
  void finish();

  size_t scannedBytes() const { return scannedBytes_; }
  size_t liveBytes() const { return scannedBytes_ + pointerFreeBytes_; }

 private:
  struct Work {
    Address object;
    Descriptor descriptor;
  };

  template <bool kInterior>
  void visit(Address word);
  template <bool kInterior>
  void drain();
  template <bool kInterior>
  void scan(Work work);
  void scanByProcedure(const Work& work);
  void scanRoots(const Extent& range);
  void visitUncollectable(const Extent& offsets);
  Descriptor descriptorOf(const Page& page) const;
  void push(const Work& work) {
    if (top_ == stack_.data() + stack_.size()) [[unlikely]]
      grow();
    *top_++ = work;
  }
  void grow();

  static inline constinit Marker* current_ = nullptr;
  const Heap& heap_;
  void (*const tick_)();
  const Address base_;
  const size_t reservedBytes_;
  const Page* const table_;
  uint64_t* const unreached_;
  const bool allInterior_;
  std::vector<Work> stack_;
  Work* top_;
  size_t scannedBytes_ = 0;
  size_t pointerFreeBytes_ = 0;
};

}  // namespace forkmark::libgc
