#pragma once

#include <algorithm>
#include <cstdint>

#include "os/clock.h"

namespace forkmark::freeze {

// Notices a clone whose heartbeat has stopped.
class Watchdog {
 public:
  static constexpr uint64_t kPatienceNs = 3'000'000'000;

  bool expired(uint32_t heartbeat) {
    // A long gap between looks counts for little: the whole machine may have been asleep.
    constexpr uint64_t kLongestGapNs = 500'000'000;
    const uint64_t nowNs = os::monotonicNs();
    silentNs_ =
        heartbeat == heartbeat_ ? silentNs_ + std::min(nowNs - lookedNs_, kLongestGapNs) : 0;
    heartbeat_ = heartbeat;
    lookedNs_ = nowNs;
    return silentNs_ > kPatienceNs;
  }

 private:
  uint32_t heartbeat_ = 0;
  uint64_t lookedNs_ = os::monotonicNs();
  uint64_t silentNs_ = 0;
};

}  // namespace forkmark::freeze
