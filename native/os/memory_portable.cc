#include <sys/mman.h>
#ifdef __APPLE__
#include <mach/vm_inherit.h>
#endif

#include "os/faults.h"
#include "os/memory.h"

namespace forkmark::os {

bool giveBack(Bytes pages, Sharing sharing) {
  if (sharing != Sharing::kPrivate || injectedFault("giveBack") != 0) return false;
  // No portable advice promises zeros; a new mapping does.
  const int flags = MAP_ANON | MAP_NORESERVE | MAP_PRIVATE | MAP_FIXED;
  return mmap(pages.data(), pages.size(), PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED;
}

#ifdef __APPLE__
// No shared range is ever lent, so inheriting means a copy.
bool setInherited(Bytes range, bool inherited) {
  return range.empty() ||
         minherit(range.data(), range.size(), inherited ? VM_INHERIT_COPY : VM_INHERIT_NONE) == 0;
}
#else
// Nothing is kept from forks here.
bool setInherited(Bytes /*range*/, bool inherited) { return inherited; }
#endif

void preferHugePages(Bytes /*range*/) {}

void unprotect(Bytes /*range*/) {}

bool collapse(Bytes /*range*/) { return false; }

void setApart(Bytes /*range*/, bool /*apart*/) {}

std::optional<Residency> residency() { return std::nullopt; }

std::optional<uint64_t> unsharedBytes() { return std::nullopt; }

}  // namespace forkmark::os
