#include "os/demand_commit.h"
#include "os/windows_api.h"

namespace forkmark::os {

// A reservation cannot be released in part, so the slack for alignment stays reserved.
Mapping reserve(size_t size, size_t alignment, DWORD flags) {
  // Tests name a fault by its POSIX call.
  if (const int code = injectedFault("mmap")) throwWindowsError("VirtualAlloc", code);
  void* start = VirtualAlloc(nullptr, size + alignment, MEM_RESERVE | flags, PAGE_READWRITE);
  if (start == nullptr) throwWindowsError("VirtualAlloc");
  const auto address = reinterpret_cast<uintptr_t>(start);
  const size_t skipped = alignment == 0 ? 0 : roundUp(address, alignment) - address;
  Mapping mapping = Mapping::adopt({static_cast<std::byte*>(start) + skipped, size});
  commitOnDemand(mapping.bytes());
  return mapping;
}

// No clone runs here, so nothing is shared with one.
Mapping::Mapping(size_t size, size_t alignment, Sharing /*sharing*/)
    : Mapping(reserve(size, alignment, 0)) {}

Mapping::~Mapping() {
  if (bytes_.empty()) return;
  stopCommittingOnDemand(bytes_);
  // A refusal of either call only leaks the range.
  MEMORY_BASIC_INFORMATION region{};
  VirtualQuery(bytes_.data(), &region, sizeof region);
  VirtualFree(region.AllocationBase, 0, MEM_RELEASE);
}

size_t pageBytes() { return 4096; }

bool commit(Bytes range) {
  if (injectedFault("commit") != 0) return false;
  return range.empty() ||
         VirtualAlloc(range.data(), range.size(), MEM_COMMIT, PAGE_READWRITE) != nullptr;
}

bool giveBack(Bytes pages, Sharing /*sharing*/) {
  if (injectedFault("giveBack") != 0) return false;
  // A size of zero would mean the whole reservation.
  return pages.empty() || VirtualFree(pages.data(), pages.size(), MEM_DECOMMIT) != 0;
}

// A clone gets all private memory.
bool setInherited(Bytes /*range*/, bool inherited) { return inherited; }

void preferHugePages(Bytes /*range*/) {}

void unprotect(Bytes /*range*/) {}

bool collapse(Bytes /*range*/) { return false; }

void setApart(Bytes /*range*/, bool /*apart*/) {}

// Node's own figure, the working set, is all that Windows tells cheaply.
std::optional<Residency> residency() { return std::nullopt; }

std::optional<uint64_t> unsharedBytes() { return std::nullopt; }

}  // namespace forkmark::os
