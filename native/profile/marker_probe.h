// Where the causal profiler meets a marker that runs away from the mutator's thread.
#pragma once

#include <optional>

#include "profile/delay_ledger.h"

namespace forkmark::profile {

// The process's ledger, on a page that clones share. The first call makes it, and so turns on the
// probes of every later mark.
DelayLedger& openProcessLedger();

// Pauses for about `ns`, or for less if that is long. Async-signal-safe.
void pauseNs(int64_t ns);

// Lives on a marking thread, perhaps in a forked clone, while that thread has work. It may make
// only async-signal-safe calls.
class MarkerProbe {
 public:
  MarkerProbe();
  ~MarkerProbe();
  MarkerProbe(const MarkerProbe&) = delete;
  MarkerProbe& operator=(const MarkerProbe&) = delete;

  // Called every few tens of microseconds of marking.
  void tick() {
    if (account_) [[unlikely]] {
      pay();
    }
  }

 private:
  void pay();

  DelayLedger* ledger_;
  std::optional<DelayAccount> account_;
  int64_t startNs_ = 0;
};

}  // namespace forkmark::profile
