#pragma once

#include <set>

#include "libgc/heap.h"
#include "libgc/roots.h"

namespace forkmark::libgc {

// One conservative mark, in place or in a clone. It writes only to its bitmap, in which it
// clears the bits of what it reaches.
//
// Like the Node heap's marker it is depth first, with a queue of objects that are being prefetched.
// It is not that marker, since here any word may point anywhere into an object, and a descriptor or
// the program's own procedure says which words count.
class Marker {
 public:
  // `tick` is called every few tens of microseconds.
  Marker(const Heap& heap, uint64_t* unreached, void (*tick)());
  // For the program's mark procedures. Null outside one.
  static Marker* current() { return current_; }

  // Starts afresh, and marks all that the roots and the uncollectable objects lead to.
  void markFrom(const RootSet& roots);

  void visitRoots(const RootSet& roots);

  // These take effect at the next `finish`. A root may point anywhere into its object.
  void visitRoot(Address word) { visit<true>(word); }
  void visitField(Address word);
  // What an object points to, but not the object. With `ignoreSelf`, not even through those fields.
  void visitFieldsOf(Address object, bool ignoreSelf);
  void finish();
  // True if it has finished.
  bool finishSome(size_t mostObjects);

  // While the program runs, objects of unwatchable kinds are reached but not scanned.
  void setWorldStopped(bool stopped);
  // Scans the reached objects in these pages again, except for those that it puts off: large ones
  // that cannot be scanned in part.
  void rescan(const Extent& offsets);
  // False if there were none.
  bool rescanPutOff();
  void rescanUnwatched();

  // Gives the index of each word that is in use in a bitmap.
  template <class Visit>
  void forEachWord(const Visit& visit) const {
    for (const auto space : {Pages::kScanned, Pages::kPointerFree}) {
      const Extent offsets = heap_.pages.extentOf(space);
      for (size_t chunk = offsets.begin; chunk < offsets.end; chunk += Pages::kChunkBytes) {
        for (size_t i = 0; i < Pages::kChunkBytes / kBytesPerWord; i++)
          visit(chunk / kBytesPerWord + i);
        tick_();
      }
    }
  }

  size_t scannedBytes() const { return tally_.scannedBytes; }
  size_t liveBytes() const { return tally_.scannedBytes + tally_.pointerFreeBytes; }

 private:
  static constexpr size_t kBytesPerWord = 64 * kGranuleBytes;

  struct Work {
    Address object;
    Descriptor descriptor;
  };

  // What changes with each object. The inner loop works on a copy, which stays in registers.
  struct Tally {
    Work* top;
    size_t scannedBytes;
    size_t pointerFreeBytes;
  };

  // There must be room on the stack.
  template <bool kInterior>
  void visit(Address word, Tally& tally) const;
  template <bool kInterior>
  void visit(Address word);
  template <bool kInterior>
  void drain(size_t mostObjects);
  template <bool kInterior>
  void scan(Work work);
  void scanByProcedure(const Work& work);
  void scanRoots(const Extent& range);
  void visitUncollectable(const Extent& offsets);
  void rescanPage(size_t index);
  void rescanHolderOf(size_t offset);
  bool isReached(size_t start) const;
  Descriptor descriptorOf(const Page& page) const;
  void push(const Work& work) {
    makeRoom();
    *tally_.top++ = work;
  }
  // For the fields of one piece.
  void makeRoom() {
    if (tally_.top >= nearlyFull_) [[unlikely]]
      grow();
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
  std::array<Kind, kMostKinds> kinds_{};
  std::set<Address> putOff_;
  std::vector<Work> stack_;
  Work* nearlyFull_ = nullptr;
  Tally tally_{};
};

}  // namespace forkmark::libgc
