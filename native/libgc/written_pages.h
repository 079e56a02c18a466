#pragma once

#include <functional>
#include <set>

#include "freeze/userfault_watch.h"
#include "libgc/pages.h"

namespace forkmark::libgc {

// Finds the pages of the scanned space that the program has written since a capture. It may report
// too much, and does so whenever the OS fails it, but never misses a write.
//
// It uses the kernel's write watch if there is one. Otherwise it goes by *sharing*: for as long as
// the clone lives, a page that this process alone maps has been written since the fork.
class WrittenPages {
 public:
  using Visit = std::function<void(const Extent& offsets)>;

  explicit WrittenPages(const Pages& pages) : pages_(pages) {}

  // Chooses the method, before the world is stopped. False if there is none.
  bool prepare();
  // These come just before and just after the fork, with the world stopped.
  void beforeFork();
  void afterFork();
  // Ending the kernel's watch takes milliseconds, so this does it a piece at a time. False once
  // only `stop` is left to do.
  bool stopSome();
  void stop();
  // For the child of a fork, whose descriptors still watch its parent.
  void disown();

  bool goesBySharing() const { return !watch_.isOpen(); }
  // Only with the kernel's watch: visits what was written in a part of one chunk, and watches it
  // afresh.
  void take(const Extent& piece, const Visit& visit) const;
  // With the world stopped: visits all that was written and has not been taken.
  void takeAll(const Visit& visit);
  // With the kernel's watch: spares the pages at these addresses their write faults. They count as
  // written from then on, so this comes after `takeAll`.
  void allowWrites(const std::set<Address>& pages) const;

 private:
  os::Bytes space() const { return pages_.bytesAt(pages_.extentOf(Pages::kScanned)); }
  os::Bytes unstopped() const;
  bool scan(const Extent& offsets, bool watchAgain, const Visit& visit) const;
  bool scanUnshared(const Visit& visit) const;
  bool hasForkedAgain() const;

  const Pages& pages_;
  os::UserfaultWatch watch_;
  // It is written after the clone's fork, so only a later fork can make a write to it fault.
  os::Mapping sentinel_{os::pageBytes()};
  // Set once another fork has been noticed, since the sentinel tells of that only once.
  bool hasLostTrack_ = false;
  // `stopSome` has ended the watch from this offset on.
  size_t unstoppedBytes_ = SIZE_MAX;
};

}  // namespace forkmark::libgc
