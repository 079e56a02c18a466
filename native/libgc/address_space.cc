#include "libgc/address_space.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "os/memory.h"

namespace forkmark::libgc {
namespace {

constexpr size_t kGiB = 1024 * kMiB;
constexpr size_t kMostSpaceBytes = 256 * kGiB;
// MAP_FIXED_NOREPLACE. Before Linux 4.17 the address is only a hint.
constexpr int kFixedIfFree = 0x100000;

}  // namespace

// The kernel maps downwards from the top, or from a sixth of it under an unlimited stack, or
// upwards from a third. The first choice lies between those, and its high byte is no printable
// character, so that text seldom passes for a pointer.
std::vector<Window> likelyWindows() {
  const Address onMainStack = getauxval(AT_RANDOM);
  const size_t slotBytes = std::bit_ceil(onMainStack) / 32;
  const size_t spaceBytes = std::min(kMostSpaceBytes, slotBytes);
  const size_t places = std::max<size_t>((slotBytes - spaceBytes) / kGiB, 1);
  const size_t randomOffset = onMainStack / 4096 % places * kGiB;
  std::vector<Window> windows;
  for (const size_t slot : {7, 12, 17, 24})
    windows.push_back({slot * slotBytes + randomOffset, spaceBytes});
  // Where only the OS knows what is allowed, as under a sanitizer: the low end of a wide gap.
  for (size_t bytes = spaceBytes; bytes >= kGiB; bytes /= 2) {
    void* const gap = mmap(nullptr, 3 * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (gap == MAP_FAILED) continue;
    munmap(gap, 3 * bytes);
    windows.push_back({os::roundUp(addressOf(gap), 64 * kMiB), bytes});
    break;
  }
  return windows;
}

bool mapAt(const Extent& addresses, int flags, bool executable) {
  void* const wanted = pointerTo(addresses.begin);
  const int access = PROT_READ | PROT_WRITE | (executable ? PROT_EXEC : 0);
  void* const got =
      mmap(wanted, addresses.bytes(), access, flags | MAP_ANONYMOUS | kFixedIfFree, -1, 0);
  if (got != wanted && got != MAP_FAILED) munmap(got, addresses.bytes());
  return got == wanted;
}

void unmap(const Extent& addresses) { munmap(pointerTo(addresses.begin), addresses.bytes()); }

}  // namespace forkmark::libgc
