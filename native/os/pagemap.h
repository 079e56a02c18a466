// What /proc/self/pagemap tells of each page. Linux only.
#pragma once

#include <fcntl.h>

#include <array>

#include "os/descriptor.h"
#include "os/faults.h"
#include "os/memory.h"

namespace forkmark::os {

struct PageEntry {
  uint64_t bits;

  // Present or swapped out, and not a page of a file.
  bool isAnonymous() const { return bits >> 62 != 0 && (bits >> 61 & 1) == 0; }
  bool isSwapped() const { return (bits >> 62 & 1) != 0; }
  // Present, and mapped by this process alone.
  bool isExclusive() const { return (bits >> 56 & 1) != 0; }
};

// Enough for 2 MiB.
using PageEntries = std::array<PageEntry, 512>;

// /proc/self tells nothing once the main thread has ended.
inline Descriptor openPagemap() {
  return Descriptor(open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC));
}

// An entry for each of these whole pages, in `buffer`. Empty if the kernel does not tell.
inline std::span<const PageEntry> readPagemap(const Descriptor& pagemap, Bytes pages,
                                              PageEntries& buffer) {
  const size_t count = pages.size() / pageBytes();
  if (count > buffer.size() || injectedFault("pagemap") != 0) return {};
  const auto wanted = static_cast<ssize_t>(count * sizeof(PageEntry));
  const auto at = static_cast<off_t>(reinterpret_cast<uintptr_t>(pages.data()) / pageBytes() *
                                     sizeof(PageEntry));
  return std::span(buffer).first(pread(pagemap.get(), buffer.data(), wanted, at) == wanted ? count
                                                                                           : 0);
}

}  // namespace forkmark::os
