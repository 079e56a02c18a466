#include <sys/mman.h>

#include "os/posix_error.h"
#include "snapshot/lent_heap.h"

namespace forkmark::capture {
namespace {

void moveOver(os::Bytes target, os::Mapping source) {
  const os::Bytes bytes = source.bytes();
  if (mremap(bytes.data(), bytes.size(), bytes.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
             target.data()) == MAP_FAILED) {
    os::throwErrno("mremap");
  }
  source.leak();
}

}  // namespace

// An arena that has a copy is lent too, so that nothing else is mapped in its place.
std::array<os::Bytes, 4> LentHeap::ranges() const {
  const collect::HeapMemory& memory = (*backend_)->memory();
  return {memory.arena(), memory.numbers(), memory.data(), memory.bitmaps()};
}

void LentHeap::adopt() {
  // The old back end is never destroyed: it would wait for its threads.
  collect::HeapMemory& memory = backend_->release()->memory();
  if (!arenaCopy_.bytes().empty()) moveOver(memory.arena(), std::move(arenaCopy_));
  if (memory.marksSharing() == os::Sharing::kWithClones) {
    const os::Bytes channel = std::as_writable_bytes(std::span(&memory.channel(), 1));
    for (const os::Bytes shared : {memory.marks(), channel}) {
      moveOver(shared, os::Mapping(shared.size()));
    }
    memory.noteUnshared();
  }
  *backend_ = std::make_unique<collect::Backend>(std::move(memory));
}

}  // namespace forkmark::capture
