// What a forked clone gets of its parent's memory. POSIX only.
#pragma once

#include <span>

#include "os/memory.h"
#include "os/posix_error.h"

namespace forkmark::os {

enum class Inherited : uint8_t {
  kFrozen,
  kMissing,  // The parent keeps it from forks.
  kLive,     // Shared or backed by a file, so it can still change.
};

// In a clone, for a range that is not empty. Async-signal-safe. What the OS cannot vouch for
// is kLive.
Inherited howInherited(Bytes range);

// Whether a ForkLoan has any effect.
bool canLendToForks();

// The pages that a range touches.
inline Bytes coveringPages(Bytes range) {
  const size_t before = reinterpret_cast<uintptr_t>(range.data()) % pageBytes();
  return {range.data() - before, range.empty() ? 0 : roundUp(before + range.size(), pageBytes())};
}

// While it lives, forks inherit ranges that are otherwise kept from them. Hold forkLock().
class ForkLoan {
 public:
  explicit ForkLoan(std::span<const Bytes> ranges) : ranges_(ranges) {
    for (const Bytes range : ranges_) {
      if (!range.empty() && !setInherited(coveringPages(range), true)) refusal_ = errno;
    }
  }
  ~ForkLoan() {
    for (const Bytes range : ranges_) {
      if (!range.empty()) setInherited(coveringPages(range), false);
    }
  }
  ForkLoan(const ForkLoan&) = delete;
  ForkLoan& operator=(const ForkLoan&) = delete;

  // For a clone that needs every range. Throws std::system_error if the OS refused one.
  void require() const {
    if (refusal_ != 0) throwErrno("lending memory to a fork", refusal_);
  }

 private:
  std::span<const Bytes> ranges_;
  int refusal_ = 0;
};

}  // namespace forkmark::os
