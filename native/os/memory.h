// Virtual memory. Only speed or memory use depends on a hint, so the OS may lack or refuse it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

namespace forkmark::os {

using Bytes = std::span<std::byte>;

enum class Sharing {
  kPrivate,
  kWithClones,  // A forked clone and its parent see each other's writes.
};

// Owns a range that reads as zeros and takes memory only where it is touched.
class Mapping {
 public:
  Mapping() = default;
  // Both numbers are multiples of the page size, or `alignment` is 0. Throws std::system_error.
  explicit Mapping(size_t size, size_t alignment = 0, Sharing sharing = Sharing::kPrivate);
  ~Mapping();
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }

  static Mapping adopt(Bytes bytes) {
    Mapping mapping;
    mapping.bytes_ = bytes;
    return mapping;
  }

  Bytes bytes() const { return bytes_; }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(bytes_.data());
  }
  // Leaves the range mapped for the life of the process.
  void leak() { bytes_ = {}; }

 private:
  Bytes bytes_;
};

size_t pageBytes();

// Makes sure that touching the range cannot fail, where the OS accounts for that (Windows).
[[nodiscard]] bool commit(Bytes range);
// Hint: gives back whole pages. If true, they read as zeros; Linux refuses locked ones, for one.
bool giveBack(Bytes pages, Sharing sharing = Sharing::kPrivate);

// Whether a fork copies the range; false, with errno set, if refused. A clone must not touch what
// it did not inherit. Keeping a range from forks is a hint: it makes them faster.
bool setInherited(Bytes range, bool inherited);
// Hint. It asks for small pages where a huge one is larger than a chunk.
void preferHugePages(Bytes range);
// Hint, for at most 2 MiB. After a fork each page faults at its next write, even once the clone has
// gone. This takes those faults now, unless some page is absent or still shared.
void unprotect(Bytes range);
// Hint, on Linux alone: the same, whatever memory that takes.
void takeWriteFaults(Bytes range);
// Hint: joins small pages into huge ones. False if the range still has small pages.
bool collapse(Bytes range);
// Hint. A collapse blocks page faults in its whole mapping. From Linux 6.4, one in a range that is
// set apart blocks only those in that range.
void setApart(Bytes range, bool apart);

struct Residency {
  uint64_t privateAndFileBytes;
  // Counts a page once for each mapping of it.
  uint64_t sharedBytes;
};
// Once it has answered, it needs no free descriptor.
std::optional<Residency> residency();

// The resident memory that no other process shares. Async-signal-safe; walks the page tables.
std::optional<uint64_t> unsharedBytes();

constexpr size_t roundUp(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

// Takes the page faults of writing to the range now. The contents do not change, whatever other
// threads write. MADV_POPULATE_WRITE would block every mmap in the process while it clears a page.
inline void populate(Bytes range) {
  for (size_t at = 0; at < range.size(); at += pageBytes()) {
    // Unlike adding zero, a compiler will not turn this into a load.
    uint32_t zero = 0;
    reinterpret_cast<std::atomic<uint32_t>*>(&range[at])->compare_exchange_strong(zero, 0);
  }
}

// The whole pages inside a range.
inline Bytes wholePages(Bytes range) {
  const auto address = reinterpret_cast<uintptr_t>(range.data());
  const size_t skipped = roundUp(address, pageBytes()) - address;
  if (skipped >= range.size()) return {};
  return range.subspan(skipped, (range.size() - skipped) / pageBytes() * pageBytes());
}

// Makes the range read as zeros, whatever the OS says, and gives back what memory it can.
inline void discard(Bytes range, Sharing sharing = Sharing::kPrivate) {
  const Bytes pages = wholePages(range);
  const bool isGone = !pages.empty() && giveBack(pages, sharing);
  if (!isGone) return std::fill(range.begin(), range.end(), std::byte{0});
  std::fill(range.data(), pages.data(), std::byte{0});
  std::fill(pages.data() + pages.size(), range.data() + range.size(), std::byte{0});
}

}  // namespace forkmark::os
