// Where the causal profiler meets a marker that runs away from the mutator's thread.
#pragma once

namespace forkmark::profile {

// Lives on a marking thread, perhaps in a forked clone, while that thread has work. It may make
// only async-signal-safe calls.
class MarkerProbe {
 public:
  // Called every few tens of microseconds of marking.
  void tick() {}
};

}  // namespace forkmark::profile
