#include <algorithm>
#include <array>
#include <stdexcept>

#include "freeze/write_watch.h"
#include "os/windows_api.h"

namespace forkmark::os {
namespace {

constexpr size_t kPagesPerCall = 512;

void takeFromPiece(Bytes piece, const WriteWatch::Visit& visit) {
  std::array<void*, kPagesPerCall> pages;
  ULONG_PTR count = pages.size();
  DWORD granularity = 0;
  // The reset is part of this call: a write between a separate one and this would be lost.
  if (injectedFault("scanWritten") != 0 ||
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

// The memory manager keeps the record by itself, from the moment that the range is reserved.
class SystemWatch final : public WriteWatch {
 public:
  void take(Bytes range, const Visit& visit) override {
    const size_t pieceBytes = kPagesPerCall * pageBytes();
    for (size_t at = 0; at < range.size(); at += pieceBytes) {
      takeFromPiece(range.subspan(at, std::min(pieceBytes, range.size() - at)), visit);
    }
  }
};

}  // namespace

Mapping watchableMapping(size_t size, size_t alignment) {
  return reserve(size, alignment, MEM_WRITE_WATCH);
}

std::unique_ptr<WriteWatch> watchWrites(Bytes /*mapping*/) {
  if (injectedFault("writeWatch") != 0) throw std::runtime_error("GetWriteWatch failed");
  return std::make_unique<SystemWatch>();
}

}  // namespace forkmark::os
