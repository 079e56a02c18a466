// Clears disappearing links after a clone's mark, in a short pause.
//
// The objects that only links kept at the capture are in *limbo*. The program may have revived any
// of them since. But then it has put its address into a root, a page that it has written, or one of
// the collector's tables. So the pass watches the heap from the capture on, and marks the limbo
// from those places: in steps while the program runs, round after round, and at last with the world
// stopped. Links to what is still in limbo then are cleared. The pass frees nothing; the next cycle
// does.
#pragma once

#include <optional>

#include "freeze/userfault_watch.h"
#include "libgc/state.h"

namespace forkmark::libgc {

class LinkPass {
 public:
  enum class Progress { kGoingOn, kReady, kFailed };

  explicit LinkPass(State& state) : state_(state) {}

  // At a capture. False if the OS has no write watch.
  bool arm();
  bool isArmed() const { return isArmed_; }
  // After the sweep. About a millisecond's work.
  Progress step();
  // Once it is ready, with the world stopped and the roots gathered. False if nothing was cleared
  // because the watch failed.
  bool clearLinks();
  void disarm();
  // For the child of a fork, whose descriptors still watch its parent.
  void disown();

 private:
  os::Bytes watchedSpace() const;
  void stopWatch();
  bool rescanWritten(const Extent& offsets, bool watchAgain);
  void takeNotes(size_t most);
  bool hasNotes() const;
  bool endRound();

  State& state_;
  os::UserfaultWatch watch_;
  bool isArmed_ = false;
  std::optional<Marker> marker_;
  // Links whose targets were in limbo when they were last looked at.
  std::vector<Links::Entry*> doomed_;
  // The offsets that this round has yet to look at.
  Extent unseen_{};
  size_t writtenBytes_ = 0;
  size_t writtenBytesBefore_ = 0;
};

}  // namespace forkmark::libgc
