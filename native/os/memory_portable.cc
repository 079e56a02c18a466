#include <sys/mman.h>

#include <cstring>

#include "os/memory.h"

namespace forkmark::os {

void discard(Bytes range, Sharing sharing) {
  const Bytes pages = wholePages(range);
  if (pages.empty() || sharing != Sharing::kPrivate) return;
  // No portable advice promises zeros; a new mapping does.
  const int flags = MAP_ANON | MAP_NORESERVE | MAP_PRIVATE | MAP_FIXED;
  if (mmap(pages.data(), pages.size(), PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) {
    std::memset(pages.data(), 0, pages.size());
  }
}

void setInherited(Bytes /*range*/, bool /*inherited*/) {}

void preferHugePages(Bytes /*range*/) {}

bool collapse(Bytes /*range*/) { return false; }

void setApart(Bytes /*range*/, bool /*apart*/) {}

std::optional<Residency> residency() { return std::nullopt; }

std::optional<uint64_t> unsharedBytes() { return std::nullopt; }

}  // namespace forkmark::os
