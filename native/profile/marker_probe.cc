#include "profile/marker_probe.h"

#include <algorithm>
#include <new>

#include "os/clock.h"
#include "os/memory.h"

namespace forkmark::profile {
namespace {

// A sleep overshoots by about this much, so the end of a pause is spun.
constexpr int64_t kSpinNs = 150'000;
constexpr int64_t kLongestSleepNs = 10'000'000;
constexpr int64_t kSmallestDebtNs = 5'000;
// Well inside the time after which a silent marker counts as stalled. The rest stays owed.
constexpr int64_t kLongestPaymentNs = 500'000'000;

std::atomic<DelayLedger*> processLedger{nullptr};

int64_t nowNs() { return static_cast<int64_t>(os::monotonicNs()); }

DelayLedger* mapLedger() {
  os::Mapping page(os::roundUp(sizeof(DelayLedger), os::pageBytes()), 0, os::Sharing::kWithClones);
  if (!os::commit(page.bytes())) throw std::bad_alloc();
  processLedger = new (page.as<void>()) DelayLedger;
  page.leak();
  return processLedger;
}

}  // namespace

DelayLedger& openProcessLedger() {
  static DelayLedger* const ledger = mapLedger();
  return *ledger;
}

void pauseNs(int64_t ns) {
  if (ns > kSpinNs) {
    os::sleepNs(static_cast<uint64_t>(std::min(ns - kSpinNs, kLongestSleepNs)));
    return;
  }
  for (const int64_t endNs = nowNs() + ns; nowNs() < endNs;) {
  }
}

MarkerProbe::MarkerProbe() : ledger_(processLedger) {
  if (ledger_ == nullptr) return;
  startNs_ = nowNs();
  account_.emplace(*ledger_, startNs_, false).advance(startNs_, ledger_->markCandidate);
}

MarkerProbe::~MarkerProbe() {
  if (!account_) return;
  pay();
  ledger_->markerBusyNs += nowNs() - startNs_;
}

void MarkerProbe::pay() {
  int64_t atNs = nowNs();
  const int64_t deadlineNs = atNs + kLongestPaymentNs;
  for (int64_t owedNs = account_->advance(atNs, kNoCandidate);
       owedNs > kSmallestDebtNs && atNs < deadlineNs;
       owedNs = account_->advance(atNs, kNoCandidate)) {
    pauseNs(owedNs);
    const int64_t pausedNs = nowNs() - atNs;
    account_->add(pausedNs);
    atNs += pausedNs;
  }
  account_->advance(atNs, ledger_->markCandidate);
}

}  // namespace forkmark::profile
