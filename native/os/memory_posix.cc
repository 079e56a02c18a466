#include <sys/mman.h>
#include <unistd.h>

#include "os/memory.h"
#include "os/posix_error.h"

namespace forkmark::os {

Mapping::Mapping(size_t size, size_t alignment, Sharing sharing) {
  throwIfInjected("mmap");
  const int flags =
      MAP_ANON | MAP_NORESERVE | (sharing == Sharing::kPrivate ? MAP_PRIVATE : MAP_SHARED);
  void* start = mmap(nullptr, size + alignment, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (start == MAP_FAILED) throwErrno("mmap");
  const auto address = reinterpret_cast<uintptr_t>(start);
  const size_t skipped = alignment == 0 ? 0 : roundUp(address, alignment) - address;
  bytes_ = {static_cast<std::byte*>(start) + skipped, size};
  // A refused munmap, here or below, only leaks the range.
  if (skipped > 0) munmap(start, skipped);
  if (alignment > skipped) munmap(bytes_.data() + size, alignment - skipped);
}

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

size_t pageBytes() { return static_cast<size_t>(getpagesize()); }

bool commit(Bytes /*range*/) { return injectedFault("commit") == 0; }

}  // namespace forkmark::os
