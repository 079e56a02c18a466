// How one collector freezes the heap, runs the marker and lets the image go.
//
// The mutator calls, in order: prepare, until it is true or the mutator cannot wait; stopPreparing;
// capture; failure, until it accepts the completion record; stop, or abandon after a failure;
// release, until it is done. All calls come from the mutator's thread. stopPreparing, stop, abandon
// and release never throw, and may come again, or without a capture.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "collect/heap_memory.h"
#include "freeze/failure.h"
#include "os/background_thread.h"

namespace forkmark::collect {

using freeze::Failure;

enum class Release {
  kDone,
  kWorking,  // The mutator has more to do.
  kWaiting,  // Another thread or process has more to do.
};

// What the last cycle's image cost. Valid once it is released.
struct ImageCost {
  int64_t copiedBytes = 0;  // -1 if unknown
  uint64_t cloneBytes = 0;  // resident in another process
  uint64_t cloneCpuNs = 0;
};

// The base of all back ends. By itself, it serves collectors that mark on the mutator's thread.
class Backend {
 public:
  explicit Backend(const Geometry& geometry);
  Backend(const Geometry& geometry, os::Mapping arena, os::Sharing marksSharing);
  explicit Backend(HeapMemory&& memory) : memory_(std::move(memory)) {}
  virtual ~Backend() = default;

  HeapMemory& memory() { return memory_; }

  // The self-test, run once on a tiny heap. Throws std::exception if no capture can ever work.
  virtual void prove() {}

  // Gets ready to capture about these ranges, while the mutator runs. True once a capture would be
  // as quick as it gets. Never blocks.
  virtual bool prepare(const FrozenRanges& /*ranges*/) { return pager_.hold(); }
  // Ends the preparation, finished or not, because the capture comes next.
  virtual void stopPreparing() { pager_.hold(); }
  // Freezes the ranges and starts the marker. If it throws, no marker runs; release follows anyway.
  virtual void capture(const mark::Job& job, const FrozenRanges& ranges);
  // Why the marker will never complete, if so. Never blocks.
  virtual std::optional<Failure> failure() { return std::nullopt; }
  // Asks the marker to end.
  void stop();
  // Returns once the marker can write no more marks.
  virtual void abandon() {}
  // Does a slice of the work of dropping the image. `hurry` skips what is only an optimisation.
  virtual Release release(uint64_t /*budgetNs*/, bool /*hurry*/) { return Release::kDone; }

  virtual ImageCost imageCost() { return {}; }
  // Says why this back end is slower here than it could be, or is empty.
  virtual std::string handicap() { return {}; }
  virtual int clonePid() { return 0; }
  // This process's resident memory, with shared pages counted once, where the OS tells.
  virtual std::optional<uint64_t> residentBytes();

  // A private copy of the arena, if a fork would not freeze it. Otherwise empty.
  virtual os::Mapping copyForClone() { return {}; }

  // Commits a chunk before it is used. False if the OS has no memory to promise.
  bool commit(uint32_t chunk);
  // Takes a chunk's first page faults on the pager thread, ahead of the allocator.
  void faultIn(uint32_t chunk);
  // Gives a chunk back to the OS, which zeroes it. Only between a release and the next prepare.
  void discard(uint32_t chunk);

  // Wakes an idle marker to look at the log.
  void ring();
  // Sleeps until the completion record covers the whole log, or the time is up.
  void awaitCompletion(uint32_t cycle, uint64_t timeoutNs);

  // The pager is held around a capture, since a fork or a remap waits while it clears a page.
  os::BackgroundThread& pager() { return pager_; }

 protected:
  // What commit, faultIn and discard do to each 2 MiB of the arena. A back end may override them.
  virtual bool commitArena(const Range& piece);
  virtual void faultInArena(const Range& piece);
  virtual void discardArena(const Range& piece);

  // Queues a hint on the pager, which is dropped if these bytes are given back first.
  template <class Hint>
  void offerFor(os::Bytes bytes, const Hint& hint) {
    pager_.offer(hint, tagOf(bytes));
  }

 private:
  static int64_t tagOf(os::Bytes bytes) { return reinterpret_cast<intptr_t>(bytes.data()); }

  HeapMemory memory_;
  os::BackgroundThread pager_{"forkmark-pager"};  // Declared last, so it ends before memory_.
};

}  // namespace forkmark::collect
