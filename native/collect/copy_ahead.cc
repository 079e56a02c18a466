#include "collect/copy_ahead.h"

#include <algorithm>
#include <chrono>

#include "collect/counters.h"
#include "os/clock.h"
#include "os/faults.h"
#include "os/write_watch.h"

namespace forkmark::collect {
namespace {

constexpr uint64_t kShortestRestNs = 1'000'000;
constexpr uint64_t kLongestRestNs = 500'000'000;
// While no capture is near, the thread takes an eighth of a core at most.
constexpr uint64_t kRestsPerPass = 7;

}  // namespace

CopyAhead::CopyAhead(Mirror& mirror) : mirror_(mirror), resumedAtNs_(os::monotonicNs()) {
  if (os::watchesWrites()) thread_.emplace("forkmark-copy").post([this] { run(); });
}

CopyAhead::~CopyAhead() {
  {
    const auto guard = hold();
    closing_ = true;
  }
  changed_.notify_all();
}

std::unique_lock<std::mutex> CopyAhead::hold() {
  wanted_ = true;
  std::unique_lock guard(lock_);
  wanted_ = false;
  return guard;
}

uint64_t CopyAhead::suspend() {
  const auto guard = hold();
  suspended_ = true;
  lastGapNs_ = os::monotonicNs() - resumedAtNs_;
  return std::exchange(copiedBytes_, 0);
}

void CopyAhead::resume() {
  {
    const auto guard = hold();
    suspended_ = false;
    resumedAtNs_ = os::monotonicNs();
  }
  changed_.notify_all();
}

void CopyAhead::run() {
  for (uint64_t rest = kShortestRestNs;;) {
    const uint64_t startNs = os::monotonicNs();
    const size_t copiedBytes = os::injectedFault("copyAhead") == 0 ? copyPass() : 0;
    std::unique_lock guard(lock_);
    rest = restNs(os::monotonicNs() - startNs, copiedBytes, rest);
    if (!closing_ && !suspended_) changed_.wait_for(guard, std::chrono::nanoseconds(rest));
    changed_.wait(guard, [this] { return closing_ || !suspended_; });
    if (closing_) return;
  }
}

size_t CopyAhead::copyPass() {
  size_t total = 0;
  for (size_t chunk = 0; chunk < mirror_.chunkCount(); chunk++) {
    while (wanted_) std::this_thread::yield();
    const std::lock_guard guard(lock_);
    if (suspended_ || closing_) break;
    const size_t bytes = mirror_.update(chunk).value_or(0);
    copiedBytes_ += bytes;
    counters.mirroredAheadBytes += bytes;
    total += bytes;
  }
  return total;
}

// A page that is copied early may be written again, so the passes that count are the last few. A
// steady program leaves about the same gap before each capture: around its end they run back to
// back.
uint64_t CopyAhead::restNs(uint64_t passNs, size_t copiedBytes, uint64_t lastRestNs) const {
  if (copiedBytes == 0) return std::min(2 * lastRestNs, kLongestRestNs);
  const uint64_t gapNs = os::monotonicNs() - resumedAtNs_;
  uint64_t rest = kRestsPerPass * passNs;
  if (gapNs < 2 * lastGapNs_)
    rest = std::min(rest, lastGapNs_ / 2 - std::min(gapNs, lastGapNs_ / 2));
  return std::max(rest, kShortestRestNs);
}

}  // namespace forkmark::collect
