#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "collect/heat.h"
#include "collect/mirror.h"
#include "os/background_thread.h"

namespace forkmark::collect {

// Updates a watched mirror on a thread while the mutator runs, so that little is left for the
// pause. Each round copies what was written during the one before. All calls come from the mutator.
class CopyAhead {
 public:
  explicit CopyAhead(Mirror& mirror) : mirror_(mirror), heat_(mirror.bytes().size()) {}
  ~CopyAhead() { stop(); }

  // Runs rounds back to back. True once little is left, or the rounds have stopped shrinking. They
  // then go on, ever more slowly, until `stop`. Never blocks.
  bool converge(const FrozenRanges& ranges);
  // Runs rounds now and then, with no capture in sight.
  void idle(const Range& range);
  // Tells the thread to begin no more pieces.
  void stop();
  // Stops, waits until the thread has let go of the mirror, and returns what it has copied since
  // the last call.
  uint64_t takeCopiedBytes();
  // Keeps the thread off the mirror for a moment.
  std::unique_lock<std::mutex> hold();

 private:
  enum class State { kStopped, kIdling, kConverging, kConverged };

  // Changes the state, with planLock_ held. False if the thread cannot be started.
  bool enter(State state);
  void run();
  // These return the bytes copied.
  size_t copyByHeat(const FrozenRanges& ranges, bool isFirstRound);
  size_t copyInOrder(const FrozenRanges& ranges, size_t lastBytes);
  size_t copyPiece(const Range& piece);
  // Decides on convergence, with planLock_ held. Returns how long to rest before the next round.
  uint64_t judgeRound(size_t bytes, uint64_t roundNs, uint64_t lastRestNs);

  Mirror& mirror_;
  Heat heat_;
  // This lock guards the mirror and copiedBytes_. It is held while one piece is copied.
  std::mutex mirrorLock_;
  // Set while the mutator waits for mirrorLock_, which is not a fair lock.
  std::atomic<bool> wanted_{false};
  uint64_t copiedBytes_ = 0;

  // This lock guards the members below it, and is never held for long.
  std::mutex planLock_;
  std::condition_variable changed_;
  std::atomic<State> state_{State::kStopped};
  uint64_t enteredAtNs_ = 0;
  FrozenRanges ranges_{};
  size_t fewestBytes_ = 0;
  int rounds_ = 0;
  int setbacks_ = 0;

  os::BackgroundThread thread_{"forkmark-copy"};
};

}  // namespace forkmark::collect
