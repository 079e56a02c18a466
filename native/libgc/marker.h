#pragma once

#include <set>

#include "libgc/recorded_edges.h"
#include "libgc/roots.h"
#include "libgc/work_pool.h"

namespace forkmark::libgc {

// One thread's part in a conservative mark, in place or in a clone. It writes only to the bitmap
// `unreached`, in which it clears the bits of what it reaches.
//
// Like the Node heap's marker it is depth first, in batches that it prefetches.
// It is not that marker, since here any word may point anywhere into an object, and a descriptor or
// the program's own procedure says which words count.
class Marker final : public FieldVisitor {
 public:
  // How objects of opaque kinds are scanned: from these records in a clone, and directly if null.
  // `tick` is called every few tens of microseconds.
  Marker(const Heap& heap, const RecordedEdges* records, void (*tick)());

  // Makes every object unreached, but for those on free lists.
  void reset(const RootSet& roots);
  // Marks all that the roots and the uncollectable objects lead to, on this many threads.
  void markFrom(const RootSet& roots, size_t threadCount);
  void visitRoots(const RootSet& roots);

  // These three take effect at the next `finish`.
  void root(Address word) override;
  void field(Address word) override;
  // Marks what an object points to, but not the object. With `ignoreSelf`, not even through those.
  void visitFieldsOf(Address object, bool ignoreSelf);
  void finish();
  // Scans at most this many objects. True if none is left.
  bool finishSome(size_t mostObjects);

  // While the program runs, objects of opaque kinds are reached but not scanned.
  void setWorldStopped(bool stopped);
  // Scans the reached objects in these pages again. It leaves large ones that cannot be scanned in
  // part to `rescanPutOff`, and those of opaque kinds to `rescanOpaque`.
  void rescan(const Extent& offsets);
  // False if there were none.
  bool rescanPutOff();
  void rescanOpaque(const RootSet& roots);

  bool hasWork() const { return stack_.depth() > 0; }
  size_t scannedBytes() const { return tally_.scannedBytes; }
  size_t liveBytes() const { return tally_.scannedBytes + tally_.pointerFreeBytes; }
  // Whether a clone has reached an opaque object that has no record. Its marks are then worthless.
  bool lacksRecord() const { return lacksRecord_; }

 private:
  struct Tally {
    size_t scannedBytes;
    size_t pointerFreeBytes;
  };

  // What the inner loop needs for each word. It works on a copy, which stays in registers.
  struct Cursor {
    Address base;
    size_t spaceBytes;
    size_t coveredBytes;
    const Page* table;
    uint64_t* unreached;
    Work* top;
    Tally tally;
  };

  // Bits that this thread has yet to clear in one word of the bitmap. Neighbours are mostly marked
  // together, so a parallel mark needs an atomic instruction for each word, not for each object.
  struct Claim {
    size_t word;
    uint64_t bits;
  };

  // How a kind is scanned.
  struct Layout {
    Descriptor descriptor;
    // All ones if the object's size is added to the descriptor.
    size_t sizeMask;
  };

  Cursor cursor() const;
  void resume(const Cursor& cursor);
  // There must be room on the stack.
  template <bool kInterior, bool kParallel>
  void visit(Address word, Cursor& cursor);
  template <bool kInterior>
  void visit(Address word);
  template <bool kInterior, bool kParallel>
  void drain(size_t mostObjects);
  void drain(size_t mostObjects);
  void scan(Work work);
  void scanRoots(const Extent& range);
  void settle(Claim& claim);
  void workUntilDone();
  void absorb(const Marker& helper);
  void rescanPage(size_t index);
  void pushObject(Address object);

  const Heap& heap_;
  const RecordedEdges* const records_;
  // Null for a helper.
  void (*const tick_)();
  const bool allInterior_;
  std::array<Layout, kMostKinds> layouts_{};
  MarkStack stack_;
  Tally tally_{};
  // Set while other threads mark too.
  WorkPool* pool_ = nullptr;
  std::array<Claim, 64> claims_{};
  std::set<Address> putOff_;
  bool isWorldStopped_ = true;
  bool lacksRecord_ = false;
  size_t fieldsVisited_ = 0;
};

}  // namespace forkmark::libgc
