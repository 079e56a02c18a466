#include "collect/backend.h"

#include <stdexcept>

#include "os/threads.h"

namespace forkmark::collect {

Backend::Backend(const Geometry& geometry)
    : Backend(geometry, HeapMemory::plainArena(geometry), os::Sharing::kPrivate) {}

Backend::Backend(const Geometry& geometry, os::Mapping arena, os::Sharing marksSharing)
    : memory_(geometry, std::move(arena), marksSharing) {
  os::residency();  // Opens its file now: there may be no free descriptor later.
}

void Backend::capture(const mark::Job& /*job*/, const FrozenRanges& /*ranges*/) {
  throw std::logic_error("this collector marks only on the mutator's thread");
}

void Backend::stop() {
  memory_.channel().control[Control::Stop] = 1;
  ring();
}

void Backend::ring() {
  mark::Word& doorbell = memory_.channel().control[Control::Doorbell];
  doorbell++;
  os::wakeWord(doorbell);
}

void Backend::awaitCompletion(uint32_t cycle, uint64_t timeoutNs) {
  const auto& control = memory_.channel().control;
  const uint32_t seen = control[Control::DoneCount];
  if (control[Control::DoneCycle] != cycle ||
      control[Control::DoneLog] != control[Control::LogHead]) {
    os::waitOnWord(control[Control::DoneCount], seen, timeoutNs);
  }
}

std::optional<uint64_t> Backend::residentBytes() {
  const auto residency = os::residency();
  if (!residency) return std::nullopt;
  return residency->privateAndFileBytes + residency->sharedBytes;
}

bool Backend::commit(uint32_t chunk) {
  const ChunkParts parts = memory_.partsOf(chunk);
  bool committed = true;
  forEachPiece(parts.refs, [&](const Range& piece) { committed &= commitArena(piece); });
  for (const os::Bytes part :
       {parts.unscanned, parts.spill, parts.allocated, parts.spared, parts.marks}) {
    committed &= part.empty() || os::commit(part);
  }
  return committed;
}

// Each huge page is a task of its own, since a capture waits for the task that is running.
void Backend::faultIn(uint32_t chunk) {
  const ChunkParts parts = memory_.partsOf(chunk);
  // A page that is read before it is written faults twice, and the second fault stalls other cores.
  offerFor(parts.allocated, [parts] {
    for (const os::Bytes bits : {parts.allocated, parts.spared, parts.marks}) os::populate(bits);
  });
  forEachPiece(parts.refs, [this](const Range& piece) { faultInArena(piece); });
  forEachPiece({0, parts.unscanned.size()}, [&](const Range& piece) {
    offerFor(parts.allocated, [bytes = piece.in(parts.unscanned)] { os::populate(bytes); });
  });
}

void Backend::discard(uint32_t chunk) {
  const ChunkParts parts = memory_.partsOf(chunk);
  pager_.cancel(tagOf(parts.allocated));
  forEachPiece(parts.refs, [this](const Range& piece) {
    pager_.cancel(tagOf(piece.in(memory_.arena())));
    discardArena(piece);
  });
  for (const os::Bytes part : {parts.unscanned, parts.spill, parts.allocated, parts.spared}) {
    os::discard(part);
  }
  os::discard(parts.marks, memory_.marksSharing());
}

bool Backend::commitArena(const Range& piece) { return os::commit(piece.in(memory_.arena())); }

void Backend::faultInArena(const Range& piece) {
  const os::Bytes bytes = piece.in(memory_.arena());
  offerFor(bytes, [bytes] { os::populate(bytes); });
}

void Backend::discardArena(const Range& piece) { os::discard(piece.in(memory_.arena())); }

}  // namespace forkmark::collect
