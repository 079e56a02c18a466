// Marks a mirror of the heap on a thread. The pause copies the heap; where the OS reports written
// pages, it copies only those that a background thread has not copied already.
#include <stdexcept>

#include "collect/copy_ahead.h"
#include "collect/counters.h"
#include "collect/registry.h"
#include "collect/thread_backend.h"
#include "os/write_watch.h"

namespace forkmark::collect {
namespace {

os::Mapping watchedArena(const Geometry& geometry) {
  os::Mapping arena = os::watchedMapping(geometry.arenaBytes(), Layout::ChunkBytes);
  os::preferHugePages(arena.bytes().first(geometry.objectBytes()));
  return arena;
}

class CopyBackend final : public ThreadBackend {
 public:
  explicit CopyBackend(const Geometry& geometry)
      : ThreadBackend(geometry, watchedArena(geometry), os::Sharing::kPrivate) {}

  ~CopyBackend() override {
    ThreadBackend::abandon();
    pager().close();
  }

  void capture(const mark::Job& job, const FrozenRanges& ranges) override {
    copiedBytes_ = ahead_.suspend();
    for (const Range& range : ranges) update(range);
    startMarker(job, mirror_.data());
  }

  Release release(uint64_t budgetNs, bool hurry) override {
    const Release state = ThreadBackend::release(budgetNs, hurry);
    if (state == Release::kDone) ahead_.resume();
    return state;
  }

  ImageCost imageCost() override { return {.copiedBytes = static_cast<int64_t>(copiedBytes_)}; }

  // Otherwise the mirror's first page faults would all fall in the pause.
  void prepare(uint32_t chunk) override {
    ThreadBackend::prepare(chunk);
    if (!isMirrored(chunk)) return;
    pager().offer(
        [range = mirror_.chunk(chunk)] {
          if (os::commit(range)) os::populate(range);
        },
        chunk);
  }

  void discard(uint32_t chunk) override {
    const auto guard = ahead_.hold();
    if (isMirrored(chunk)) mirror_.discard(chunk);
    ThreadBackend::discard(chunk);
  }

 private:
  bool isMirrored(uint32_t chunk) { return chunk < memory().geometry().objectChunks; }

  void update(const Range& range) {
    for (size_t at = range.offset; at < range.offset + range.size; at += Layout::ChunkBytes) {
      const auto bytes = mirror_.update(at / Layout::ChunkBytes);
      if (!bytes) throw std::runtime_error("the OS has no memory for the mirror");
      copiedBytes_ += *bytes;
      counters.mirroredInPauseBytes += *bytes;
    }
  }

  Mirror mirror_{memory().arena()};
  CopyAhead ahead_{mirror_};
  uint64_t copiedBytes_ = 0;
};

const Registration<CopyBackend> kRegistration("copy");

}  // namespace
}  // namespace forkmark::collect
