#include "snapshot/changes.h"

#include <cstring>

namespace forkmark::capture {
namespace {

std::vector<Extent> suspectExtents(const Pairing& pairing, os::SharedWatch* watch) {
  if (watch == nullptr) return {{pairing.offset, pairing.live.size()}};
  std::vector<Extent> extents;
  watch->suspects(pairing.live, [&](os::Bytes run) {
    extents.push_back({pairing.offset + (run.data() - pairing.live.data()), run.size()});
  });
  return extents;
}

// A written page is left unprotected, so one that every test writes seldom faults again.
template <class Visit>
void forEachChangedPage(const Pairing& pairing, const Visit& visit) {
  if (pairing.live.empty()) return;
  const size_t pageBytes = os::pageBytes();
  os::SharedWatch* watch = pairing.frozen.watch(pairing.index, pairing.offset, pairing.live);
  const auto compare = [&](size_t offset, std::span<const std::byte> then) {
    const os::Bytes now = pairing.live.subspan(offset - pairing.offset, then.size());
    const auto noteUnchanged = [&](size_t from, size_t to) {
      if (watch != nullptr && from < to) watch->noteUnchanged(now.subspan(from, to - from));
    };
    size_t equalFrom = 0;
    for (size_t from = 0, to = 0; from < now.size(); from = to) {
      const size_t intoPage = reinterpret_cast<uintptr_t>(&now[from]) % pageBytes;
      to = std::min(now.size(), from + pageBytes - intoPage);
      if (std::memcmp(&now[from], &then[from], to - from) == 0) continue;
      noteUnchanged(std::exchange(equalFrom, to), from);
      visit(now.subspan(from, to - from), &then[from]);
    }
    noteUnchanged(equalFrom, now.size());
  };
  pairing.frozen.visit(pairing.index, suspectExtents(pairing, watch), compare);
}

}  // namespace

std::optional<std::vector<Extent>> changedExtents(const Pairing& pairing, size_t most) {
  std::vector<Extent> extents;
  forEachChangedPage(pairing, [&](os::Bytes now, const std::byte* then) {
    const auto start = static_cast<size_t>(now.data() - pairing.live.data());
    for (size_t i = 0; i < now.size() && extents.size() <= most; i++) {
      if (now[i] == then[i]) continue;
      if (extents.empty() || extents.back().offset + extents.back().length != start + i) {
        extents.push_back({start + i, 0});
      }
      extents.back().length++;
    }
  });
  if (extents.size() > most) return std::nullopt;
  return extents;
}

void undoChanges(const Pairing& pairing) {
  forEachChangedPage(pairing, [](os::Bytes now, const std::byte* then) {
    std::memcpy(now.data(), then, now.size());
  });
}

}  // namespace forkmark::capture
