#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include "os/faults.h"
#include "os/memory.h"

namespace forkmark::os {
namespace {

constexpr int kCollapse = 25;  // Linux 6.1; newer than some C libraries' headers

bool advise(Bytes range, int advice) { return madvise(range.data(), range.size(), advice) == 0; }

// A /proc file of "Name:   123 kB" lines, read without allocating.
class SizeTable {
 public:
  explicit SizeTable(const char* path) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return;
    length_ = static_cast<size_t>(std::max<ssize_t>(0, read(fd, text_.data(), text_.size())));
    close(fd);
  }

  std::optional<uint64_t> bytes(std::string_view name) const {
    const std::string_view text(text_.data(), length_);
    const size_t digits = text.find_first_of("0123456789", text.find(name));
    if (digits == std::string_view::npos) return std::nullopt;
    uint64_t kib = 0;
    std::from_chars(text.data() + digits, text.data() + length_, kib);
    return kib * 1024;
  }

 private:
  std::array<char, 4096> text_{};
  size_t length_ = 0;
};

}  // namespace

void discard(Bytes range, Sharing sharing) {
  advise(wholePages(range), sharing == Sharing::kPrivate ? MADV_DONTNEED : MADV_REMOVE);
}

void setInherited(Bytes range, bool inherited) {
  advise(range, inherited ? MADV_DOFORK : MADV_DONTFORK);
}

void preferHugePages(Bytes range) {
  if (injectedFault("hugePages") == 0) advise(range, MADV_HUGEPAGE);
}

bool collapse(Bytes range) { return injectedFault("hugePages") == 0 && advise(range, kCollapse); }

// Any advice that its neighbours lack makes the range a mapping of its own. This one is harmless.
void setApart(Bytes range, bool apart) { advise(range, apart ? MADV_RANDOM : MADV_NORMAL); }

std::optional<Residency> residency() {
  const SizeTable status("/proc/self/status");
  const auto anonymous = status.bytes("RssAnon:");
  const auto file = status.bytes("RssFile:");
  const auto shared = status.bytes("RssShmem:");
  if (!anonymous || !file || !shared) return std::nullopt;
  return Residency{*anonymous + *file, *shared};
}

std::optional<uint64_t> unsharedBytes() {
  const SizeTable rollup("/proc/self/smaps_rollup");
  const auto clean = rollup.bytes("Private_Clean:");
  const auto dirty = rollup.bytes("Private_Dirty:");
  if (!clean || !dirty) return std::nullopt;
  return *clean + *dirty;
}

}  // namespace forkmark::os
