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

void Backend::prepare(uint32_t chunk) {
  const auto task = [this, chunk] {
    os::populate(memory_.chunk(chunk));
    memory_.populateBitmapsOf(chunk);
  };
  pager_.offer(task, chunk);
}

void Backend::discard(uint32_t chunk) {
  os::discard(memory_.chunk(chunk));
  memory_.discardBitmapsOf(chunk);
}

}  // namespace forkmark::collect
