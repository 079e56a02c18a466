#include <unistd.h>

#include <string>

#include "os/pagemap.h"
#include "snapshot/os/unshared_pages.h"

namespace forkmark::os {
namespace {

// In the /proc of another pid namespace, the clone's id would name a stranger.
Descriptor openPagemapOf(int pid) {
  std::array<char, 16> self{};
  if (readlink("/proc/self", self.data(), self.size() - 1) < 0) return {};
  if (self.data() != std::to_string(getpid())) return {};
  const std::string path = "/proc/" + std::to_string(pid) + "/pagemap";
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

// The kernel does not say who shares a page that is swapped out.
bool mayBeUnshared(PageEntry entry) {
  const bool isSwapped = (entry.bits >> 62 & 1) != 0;
  return isSwapped || entry.isExclusive();
}

}  // namespace

void forEachUnsharedRun(int clonePid, Bytes pages, const std::function<void(Bytes)>& visit) {
  const Descriptor pagemap = openPagemapOf(clonePid);
  const size_t page = pageBytes();
  PageEntries buffer;
  while (!pages.empty()) {
    const Bytes slice = pages.first(std::min(pages.size(), buffer.size() * page));
    const auto entries = readPagemap(pagemap, slice, buffer);
    if (entries.empty()) return visit(pages);
    for (auto from = entries.begin();
         (from = std::find_if(from, entries.end(), mayBeUnshared)) != entries.end();) {
      const auto to = std::find_if_not(from, entries.end(), mayBeUnshared);
      visit(slice.subspan((from - entries.begin()) * page, (to - from) * page));
      from = to;
    }
    pages = pages.subspan(slice.size());
  }
}

}  // namespace forkmark::os
