#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <mutex>
#include <string_view>

#include "layout.h"
#include "os/descriptor.h"
#include "os/faults.h"
#include "os/memory.h"
#include "os/pagemap.h"
#include "os/posix_error.h"
#include "os/raw_syscall.h"

namespace forkmark::os {
namespace {

// Newer than some C libraries' headers.
constexpr int kPopulateWrite = 23;  // Linux 5.14
constexpr int kCollapse = 25;       // Linux 6.1

bool advise(Bytes range, int advice) { return madvise(range.data(), range.size(), advice) == 0; }

// Leaves errno alone, for libgc.so.1's pager.
bool adviseQuietly(Bytes range, int advice) {
  return rawSyscall(SYS_madvise, range.data(), range.size(), advice) == 0;
}

// A /proc file of "Name:   123 kB" lines, read without allocating.
class SizeTable {
 public:
  explicit SizeTable(const Descriptor& file) {
    const ssize_t got = pread(file.get(), text_.data(), text_.size(), 0);
    length_ = static_cast<size_t>(std::max<ssize_t>(0, got));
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

// With base pages of 16 or 64 KiB, as on some arm64 kernels, a huge one has 32 or 512 MiB. A chunk
// would then take that much memory, and the first write to it in a cycle would split it all.
bool hugePagesAreTooLarge() {
  const char* other = testSetting("FORKMARK_TEST_HUGE_PAGE_FILE");
  const char* path =
      other != nullptr ? other : "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size";
  std::array<char, 24> text{};
  uint64_t bytes = 0;
  if (read(Descriptor(open(path, O_RDONLY | O_CLOEXEC)).get(), text.data(), text.size()) > 0)
    std::from_chars(text.data(), text.data() + text.size(), bytes);
  return bytes > Layout::ChunkBytes;
}

}  // namespace

bool giveBack(Bytes pages, Sharing sharing) {
  return injectedFault("giveBack") == 0 &&
         advise(pages, sharing == Sharing::kPrivate ? MADV_DONTNEED : MADV_REMOVE);
}

bool setInherited(Bytes range, bool inherited) {
  return !failsByInjection(inherited ? "inherit" : "withhold") &&
         advise(range, inherited ? MADV_DOFORK : MADV_DONTFORK);
}

void preferHugePages(Bytes range) {
  static const int advice = hugePagesAreTooLarge() ? MADV_NOHUGEPAGE : MADV_HUGEPAGE;
  if (injectedFault("hugePages") == 0) advise(range, advice);
}

// Writing to any other page would take memory.
void unprotect(Bytes range) {
  const Descriptor pagemap = openPagemap();
  PageEntries buffer;
  const auto pages = readPagemap(pagemap, range, buffer);
  if (!pages.empty() && std::ranges::all_of(pages, &PageEntry::isExclusive)) takeWriteFaults(range);
}

void takeWriteFaults(Bytes range) { adviseQuietly(range, kPopulateWrite); }

bool collapse(Bytes range) {
  return injectedFault("hugePages") == 0 && adviseQuietly(range, kCollapse);
}

// Any advice that its neighbours lack makes the range a mapping of its own. This one is harmless.
void setApart(Bytes range, bool apart) { adviseQuietly(range, apart ? MADV_RANDOM : MADV_NORMAL); }

std::optional<Residency> residency() {
  static std::mutex lock;
  static Descriptor kept;
  const std::lock_guard guard(lock);
  if (!kept) kept = Descriptor(open("/proc/self/status", O_RDONLY | O_CLOEXEC));
  const SizeTable status(kept);
  const auto anonymous = status.bytes("RssAnon:");
  const auto file = status.bytes("RssFile:");
  const auto shared = status.bytes("RssShmem:");
  if (!anonymous || !file || !shared) return std::nullopt;
  return Residency{*anonymous + *file, *shared};
}

std::optional<uint64_t> unsharedBytes() {
  const SizeTable rollup(Descriptor(open("/proc/self/smaps_rollup", O_RDONLY | O_CLOEXEC)));
  const auto clean = rollup.bytes("Private_Clean:");
  const auto dirty = rollup.bytes("Private_Dirty:");
  if (!clean || !dirty) return std::nullopt;
  return *clean + *dirty;
}

}  // namespace forkmark::os
