#include "profile/delay_ledger.h"

#include <algorithm>

namespace forkmark::profile {
namespace {

template <class T>
void raiseTo(std::atomic<T>& value, T least) {
  T seen = value;
  while (seen < least && !value.compare_exchange_weak(seen, least)) {
  }
}

}  // namespace

void DelayLedger::select(int64_t nowNs, int32_t candidate, uint32_t percent) {
  raiseTo(closedNs_, totalNs(nowNs));
  baseNs_ = closedNs_.load();
  experiment_ = {experiment_.load().number + 1, static_cast<int16_t>(candidate),
                 static_cast<uint16_t>(percent)};
}

int64_t DelayLedger::totalNs(int64_t nowNs) const {
  const Experiment experiment = experiment_;
  int64_t total = 0;
  for (size_t i = 0; experiment.percent > 0 && i < stretchCount_; i++) {
    if (stretches_[i].experiment != experiment.number) continue;
    total = std::max(total, stretches_[i].interceptNs + experiment.shareOf(nowNs));
  }
  // Read last: a stretch that ends is booked here before it is withdrawn.
  return std::max(total, closedNs_.load());
}

DelayLedger::Stretch* DelayLedger::takeStretch() {
  for (size_t i = 0; i < stretches_.size(); i++) {
    if (stretches_[i].taken.exchange(true)) continue;
    raiseTo(stretchCount_, i + 1);
    return &stretches_[i];
  }
  return nullptr;
}

DelayAccount::DelayAccount(DelayLedger& ledger, int64_t nowNs, bool announce)
    : ledger_(ledger),
      stretch_(announce ? ledger.takeStretch() : nullptr),
      experiment_(ledger.experiment_.load().number),
      delayNs_(ledger.totalNs(nowNs)) {}

DelayAccount::~DelayAccount() {
  if (stretch_ == nullptr) return;
  stretch_->experiment = 0;
  stretch_->taken = false;
}

int64_t DelayAccount::advance(int64_t nowNs, int32_t running) {
  const DelayLedger::Experiment experiment = ledger_.experiment_;
  const bool wasInSelected = inSelected_;
  if (experiment.number != experiment_) {
    experiment_ = experiment.number;
    delayNs_ = ledger_.baseNs_;
  } else if (wasInSelected) {
    delayNs_ += experiment.shareOf(nowNs) - experiment.shareOf(sinceNs_);
    raiseTo(ledger_.closedNs_, delayNs_);
  }
  sinceNs_ = nowNs;
  inSelected_ = running != kNoCandidate && running == experiment.candidate;
  if (stretch_ != nullptr && inSelected_) {
    stretch_->interceptNs = delayNs_ - experiment.shareOf(nowNs);
    stretch_->experiment = experiment.number;
  } else if (stretch_ != nullptr && wasInSelected) {
    stretch_->experiment = 0;
  }
  return ledger_.totalNs(nowNs) - delayNs_;
}

}  // namespace forkmark::profile
