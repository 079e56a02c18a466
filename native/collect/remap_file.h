// Freezes memory in constant time. Linux only.
//
// The memory is a file (a memfd) that the mutator sees through the `live` view. To freeze a range,
// the live view's page tables move to the `frozen` view and a private mapping of the file takes
// their place: the mutator's writes now go to copies, and the file stands still. To thaw it, the
// copies are written to the file and the page tables move home.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "collect/heap_memory.h"
#include "os/descriptor.h"

namespace forkmark::collect {

class RemapFile {
 public:
  // The kernel moves a whole table at a time only where address and length are multiples of this.
  static constexpr size_t kUnitBytes = size_t{1} << 30;

  // Takes over `live`, a range in whole units that the caller keeps mapped.
  explicit RemapFile(os::Bytes live);

  os::Bytes frozen() const { return frozen_.bytes(); }

  // Nothing may be frozen already. If `freeze` then throws, `thaw` is still right for its range.
  void movePageTables();
  void freeze(const Range& range);
  // Thaws one chunk and returns the bytes that had been copied. No other thread may write to it.
  // If the kernel refuses, the chunk stays private and usable, and `movePageTables` tries again.
  size_t thaw(size_t chunkOffset);
  // Frees the copies that thaws have set aside. Any thread may call this.
  void freeCopies();

  // Allocates a chunk of the file, as a huge page if possible. Any thread may call this.
  void prepare(size_t chunkOffset);
  // Makes a chunk a huge page. The kernel refuses for a while after the mutator has faulted on it.
  bool collapse(size_t chunkOffset);
  bool collapseFailed(size_t chunkOffset) const {
    return collapseFailed_[chunkOffset / Layout::ChunkBytes];
  }
  // Punches a hole. Nothing may be frozen, or the hole would show through the private mapping.
  void discard(size_t chunkOffset);
  std::optional<uint64_t> residentBytes() const;
  // What the live view shows now, in private memory.
  os::Mapping copy() const;

  // Proves the mechanism on a few pages, once in a process. Throws with the reason if it fails.
  static void selfTest();

 private:
  [[nodiscard]] bool mapFile(os::Bytes view, size_t offset, int flags);
  size_t writeCopiesBack(size_t chunkOffset);
  void setCopiesAside(size_t chunkOffset);

  os::Descriptor file_;
  // The pagemap is opened early, since it cannot be opened after setuid.
  os::Descriptor pagemap_;
  os::Bytes live_;
  os::Mapping frozen_;
  // The pager's own view, so that it leaves no page tables in the way of a move.
  os::Mapping spare_;
  std::vector<std::atomic<bool>> collapseFailed_;
  // For each chunk, whether the kernel has refused to thaw it.
  std::vector<bool> stuck_;
  std::mutex asideLock_;
  // The copies that wait to be freed. The capacity never grows, so that a thaw cannot throw.
  std::vector<os::Mapping> aside_;
};

}  // namespace forkmark::collect
