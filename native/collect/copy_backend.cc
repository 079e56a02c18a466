// Marks a mirror of the heap on a thread.
//
//   1. Prepare: a thread watches the heap and copies it, and then what was written meanwhile.
//   2. Capture: the mutator copies the last few pages. Without a watch, it copies them all.
//
// Where a watch slows writes and splits huge pages, as on Linux, the heap and the mirror then trade
// their pages. The mutator goes on with whole ones and takes no fault, and the split ones are
// joined again out of its way.
#include <stdexcept>

#include "collect/copy_ahead.h"
#include "collect/counters.h"
#include "collect/registry.h"
#include "collect/thread_backend.h"
#include "freeze/huge_pages.h"

namespace forkmark::collect {
namespace {

os::Mapping watchableArena(const Geometry& geometry) {
  os::Mapping arena = os::watchableMapping(geometry.arenaBytes(), Layout::ChunkBytes);
  // The roots get huge pages too: only a range with one setting throughout can trade its pages.
  os::preferHugePages(arena.bytes());
  return arena;
}

class CopyBackend final : public ThreadBackend {
 public:
  explicit CopyBackend(const Geometry& geometry)
      : ThreadBackend(geometry, watchableArena(geometry), os::Sharing::kPrivate) {
    if (mirror_.watch() != nullptr) ahead_.emplace(mirror_);
    copyWhileIdle();
  }

  ~CopyBackend() override {
    skipRejoining_ = true;
    ThreadBackend::abandon();
    pager().close();
  }

  bool prepare(const FrozenRanges& ranges) override {
    if (!ahead_) return true;
    ranges_ = ranges;
    includeRoots(ranges);
    isSlowed_ = mirror_.watch()->slowsWrites();
    return ahead_->converge(ranges) && pager().hold();
  }

  void stopPreparing() override {
    if (ahead_) ahead_->stop();
    pager().hold();
  }

  void capture(const mark::Job& job, const FrozenRanges& ranges) override {
    copiedBytes_ = ahead_ ? ahead_->takeCopiedBytes() : 0;
    ranges_ = ranges;
    includeRoots(ranges);
    for (const Range& range : ranges) {
      const auto bytes = mirror_.update(range, Mirror::Update::kLast);
      if (!bytes) throw std::runtime_error("the OS has no memory for the mirror");
      copiedBytes_ += *bytes;
      counters.mirroredInPauseBytes += *bytes;
    }
    const bool traded = isSlowed_ && mirror_.tradePages();
    const auto marker = [this, job, isSlowed = isSlowed_, traded] {
      if (isSlowed) mirror_.watch()->rest();
      if (traded) rejoinMirror();
      return mark::markMapped(job, mirror_.bytes().data(), mark::Place::kThread);
    };
    startMarker(marker, job.threadCount);
    if (traded) isSlowed_ = false;
  }

  Release release(uint64_t budgetNs, bool hurry) override {
    if (ThreadBackend::release(budgetNs, hurry) != Release::kDone) return Release::kWaiting;
    // A preparation that was called off may still have a piece in hand.
    if (isSlowed_ && ahead_) ahead_->takeCopiedBytes();
    if (std::exchange(isSlowed_, false)) rejoinArena();
    if (hurry) skipRejoining_ = true;
    if (isRejoining_) return Release::kWaiting;
    copyWhileIdle();
    return Release::kDone;
  }

  ImageCost imageCost() override { return {.copiedBytes = static_cast<int64_t>(copiedBytes_)}; }

  std::string handicap() override {
    if (ahead_) return {};
    return "it has no write watch, so each pause copies the whole heap: " + mirror_.whyUnwatched();
  }

 private:
  bool commitArena(const Range& piece) override {
    if (!ThreadBackend::commitArena(piece)) return false;
    mirror_.include(piece);
    return true;
  }

  // Faults the mirror in too, or its first page faults could all fall in the pause.
  void faultInArena(const Range& piece) override {
    ThreadBackend::faultInArena(piece);
    offerFor(piece.in(memory().arena()), [bytes = piece.in(mirror_.bytes())] {
      if (os::commit(bytes)) os::populate(bytes);
    });
  }

  void discardArena(const Range& piece) override {
    const auto guard = ahead_ ? ahead_->hold() : std::unique_lock<std::mutex>();
    mirror_.discard(piece);
    ThreadBackend::discardArena(piece);
  }

  void includeRoots(const FrozenRanges& ranges) {
    for (const Range& range : std::span(ranges).subspan(Layout::SplitSpaces))
      mirror_.include(range);
  }

  // A watch that costs nothing stays on, which shortens a capture that comes unprepared.
  void copyWhileIdle() {
    if (ahead_ && !mirror_.watch()->slowsWrites()) ahead_->idle({0, memory().arena().size()});
  }

  // Rejoins the mirror's huge pages. A mark on small pages takes longer than this and a mark.
  void rejoinMirror() {
    const mark::Word& stop = memory().channel().control[Control::Stop];
    for (const Range& range : ranges_) {
      forEachPiece(range, [&](const Range& piece) {
        if (stop == 0) os::collapse(piece.in(mirror_.bytes()));
      });
    }
  }

  // Rejoins the arena's huge pages, where the OS has refused to trade them with the mirror's.
  void rejoinArena() {
    skipRejoining_ = false;
    isRejoining_ = true;
    const bool queued = pager().offer([this] {
      mirror_.watch()->rest();  // Again, since a capture that failed has started no marker.
      for (const Range& range : ranges_)
        freeze::rejoinHugePages(range.in(memory().arena()), skipRejoining_);
      isRejoining_ = false;
    });
    if (!queued) isRejoining_ = false;
  }

  Mirror mirror_{memory().arena()};
  // The copying thread exists only where there is a write watch.
  std::optional<CopyAhead> ahead_;
  FrozenRanges ranges_{};
  uint64_t copiedBytes_ = 0;
  // The arena has pages that this cycle's watch has slowed.
  bool isSlowed_ = false;
  std::atomic<bool> isRejoining_{false};
  std::atomic<bool> skipRejoining_{false};
};

const Registration<CopyBackend> kCopy("copy");

}  // namespace
}  // namespace forkmark::collect
