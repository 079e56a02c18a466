#include <algorithm>
#include <array>

#include "os/windows_api.h"
#include "os/write_watch.h"

namespace forkmark::os {
namespace {

constexpr size_t kPagesPerCall = 512;

void takeFromPiece(Bytes piece, const std::function<void(Bytes)>& visit) {
  std::array<void*, kPagesPerCall> pages;
  ULONG_PTR count = pages.size();
  DWORD granularity = 0;
  // The reset is part of this call: a write between a separate one and this would be lost.
  if (injectedFault("GetWriteWatch") != 0 ||
      GetWriteWatch(WRITE_WATCH_FLAG_RESET, piece.data(), piece.size(), pages.data(), &count,
                    &granularity) != 0) {
    visit(piece);
    return;
  }
  for (size_t first = 0, end = 0; first < count; first = end) {
    auto* const start = static_cast<std::byte*>(pages[first]);
    while (end < count && pages[end] == start + (end - first) * granularity) end++;
    visit({start, (end - first) * granularity});
  }
}

}  // namespace

bool watchesWrites() { return true; }

Mapping watchedMapping(size_t size, size_t alignment) {
  return reserve(size, alignment, MEM_WRITE_WATCH);
}

bool everWritten(Bytes range) {
  void* page = nullptr;
  ULONG_PTR count = 1;
  DWORD granularity = 0;
  return GetWriteWatch(0, range.data(), range.size(), &page, &count, &granularity) != 0 ||
         count > 0;
}

void takeWritten(Bytes range, const std::function<void(Bytes)>& visit) {
  const size_t pieceBytes = kPagesPerCall * pageBytes();
  for (size_t at = 0; at < range.size(); at += pieceBytes) {
    takeFromPiece(range.subspan(at, std::min(pieceBytes, range.size() - at)), visit);
  }
}

}  // namespace forkmark::os
