// Brings a clone's marks up to date in a second short pause, so that links can be cleared.
//
// The program may have revived any object that was dead at the capture, by reading a link or
// revealing a hidden pointer. But then it has put the address into a root, a page that it has
// written, or one of the collector's tables. So the remark goes on marking from those places: in
// steps while the program runs, round after round, and at last with the world stopped. What is
// unreached then is dead at that instant, just as after a mark in place.
#pragma once

#include <optional>

#include "libgc/state.h"
#include "libgc/written_pages.h"

namespace forkmark::libgc {

class Remark {
 public:
  explicit Remark(State& state) : state_(state) {}

  WrittenPages& written() { return written_; }
  // At a capture, before the fork.
  void arm();
  bool isArmed() const { return isArmed_; }
  // Once the clone's marks are in: about a millisecond's work. True when it is time for the pause.
  bool step();
  // For a watch that goes by sharing, if much has been written: stops the other threads, lists
  // those pages for the next steps, and calls `shareAfresh` to fork. True if there are steps to
  // take.
  bool startRoundBySharing(const std::function<bool()>& shareAfresh);
  // Whether objects are waiting to be scanned. None of those may be freed.
  bool holdsObjects() const { return marker_ && marker_->hasWork(); }
  // With the world stopped and the roots gathered. It ends as `State::condemn` does.
  Findings finish(std::vector<Address>& ready);
  void disarm();

 private:
  void rescan(const Extent& offsets);
  bool endRound();

  State& state_;
  WrittenPages written_{state_.heap.pages};
  bool isArmed_ = false;
  std::optional<Marker> marker_;
  // The offsets that a round by sharing has yet to rescan.
  std::vector<Extent> listed_;
  // The pages in which the pause will clear links.
  std::set<Address> linkPages_;
  // Where a round with the kernel's watch goes on.
  size_t nextOffset_ = 0;
  // What this round and the last have found written.
  size_t writtenBytes_ = 0;
  size_t writtenBytesBefore_ = 0;
};

}  // namespace forkmark::libgc
