// The library's `operator new`, which is not exported. It runs while other threads are stopped, one
// of which may hold the lock of the C library's allocator, and in clones. The caller holds the
// Lock.
#include "libgc/own_memory.h"

#include <sys/mman.h>

#include <array>
#include <bit>
#include <new>

namespace forkmark::libgc {
namespace {

// A header holds the size of the piece, and keeps the alignment.
constexpr size_t kHeaderBytes = 16;
constexpr size_t kLargestPooledBytes = 32 << 10;
constexpr size_t kSlabBytes = kMiB / 4;

struct Piece {
  size_t bytes;
  Piece* nextFree;
};

constinit std::array<Piece*, 128> freePieces{};
constinit Extent slab{};

constinit Extent spare{};

void* mapAnywhere(size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}

void releaseSpare() {
  if (spare.bytes() > 0) munmap(pointerTo(spare.begin), spare.bytes());
  spare = {};
}

Address map(size_t bytes) {
  void* const start = tryMap(bytes);
  if (start == nullptr) fail("the OS has no memory for the collector's own tables");
  return addressOf(start);
}

// Sizes go up in steps of 16 bytes, which suits the nodes of trees, and then in powers of two.
size_t roundedUp(size_t bytes) {
  return bytes <= 1024 ? (bytes + 15) / 16 * 16 : std::bit_ceil(bytes);
}
Piece*& listFor(size_t bytes) {
  return freePieces[bytes <= 1024 ? bytes / 16 : 64 + std::bit_width(bytes)];
}

Piece* take(size_t bytes) {
  if (bytes > kLargestPooledBytes) return pointerTo<Piece>(map(bytes));
  if (Piece* piece = listFor(bytes)) {
    listFor(bytes) = piece->nextFree;
    return piece;
  }
  if (slab.bytes() < bytes) {
    slab.begin = map(kSlabBytes);
    slab.end = slab.begin + kSlabBytes;
  }
  slab.begin += bytes;
  return pointerTo<Piece>(slab.begin - bytes);
}

}  // namespace

void* tryMap(size_t bytes) {
  if (void* const start = mapAnywhere(bytes)) return start;
  releaseSpare();
  return mapAnywhere(bytes);
}

bool keepSpare(size_t bytes) {
  if (bytes <= spare.bytes()) return true;
  const size_t wanted = bytes + bytes / 4;
  const Address start = addressOf(mapAnywhere(wanted));
  if (start == 0) return false;
  releaseSpare();
  spare = {start, start + wanted};
  return true;
}

}  // namespace forkmark::libgc

using namespace forkmark::libgc;

void* operator new(size_t wanted) {
  const size_t bytes = roundedUp(wanted + kHeaderBytes);
  Piece* piece = take(bytes);
  piece->bytes = bytes;
  return piece + 1;
}

void operator delete(void* pointer) noexcept {
  if (pointer == nullptr) return;
  Piece* piece = static_cast<Piece*>(pointer) - 1;
  if (piece->bytes > kLargestPooledBytes) {
    munmap(piece, piece->bytes);
  } else {
    piece->nextFree = listFor(piece->bytes);
    listFor(piece->bytes) = piece;
  }
}

void operator delete(void* pointer, size_t /*bytes*/) noexcept { operator delete(pointer); }
