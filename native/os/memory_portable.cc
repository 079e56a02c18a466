#include <sys/mman.h>

#include "os/faults.h"
#include "os/memory.h"

namespace forkmark::os {

bool giveBack(Bytes pages, Sharing sharing) {
  if (sharing != Sharing::kPrivate || injectedFault("giveBack") != 0) return false;
  // No portable advice promises zeros; a new mapping does.
  const int flags = MAP_ANON | MAP_NORESERVE | MAP_PRIVATE | MAP_FIXED;
  return mmap(pages.data(), pages.size(), PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED;
}

// Nothing is kept from forks here.
bool setInherited(Bytes /*range*/, bool inherited) { return inherited; }

void preferHugePages(Bytes /*range*/) {}

void unprotect(Bytes /*range*/) {}

bool collapse(Bytes /*range*/) { return false; }

void setApart(Bytes /*range*/, bool /*apart*/) {}

std::optional<Residency> residency() { return std::nullopt; }

std::optional<uint64_t> unsharedBytes() { return std::nullopt; }

}  // namespace forkmark::os
