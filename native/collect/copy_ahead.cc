#include "collect/copy_ahead.h"

#include <algorithm>
#include <chrono>

#include "collect/counters.h"
#include "os/clock.h"
#include "test_hooks.h"

namespace forkmark::collect {
namespace {

// A round this small has converged: the pause copies as much in a tenth of a millisecond.
constexpr size_t kLittleBytes = size_t{256} << 10;
// The copy gives up after this many rounds that fail to shrink by a quarter. One such round may be
// chance, as when the thread lost its core.
constexpr int kMostSetbacks = 3;
constexpr size_t kMostChunksPerPiece = 32;
constexpr uint64_t kShortestIdleNs = 1'000'000;
constexpr uint64_t kLongestIdleNs = 500'000'000;
// While no capture is near, the thread takes an eighth of a core at most.
constexpr uint64_t kRestsPerRound = 7;

}  // namespace

bool CopyAhead::converge(const FrozenRanges& ranges) {
  const std::lock_guard guard(planLock_);
  ranges_ = ranges;
  if (state_ >= State::kConverging) return state_ == State::kConverged;
  fewestBytes_ = SIZE_MAX;
  rounds_ = 0;
  setbacks_ = 0;
  return !enter(State::kConverging);
}

void CopyAhead::idle(const Range& range) {
  const std::lock_guard guard(planLock_);
  ranges_ = {range};
  enter(State::kIdling);
}

bool CopyAhead::enter(State state) {
  if (state_ == State::kStopped && !thread_.offer([this] { run(); })) return false;
  state_ = state;
  enteredAtNs_ = os::monotonicNs();
  changed_.notify_all();
  return true;
}

void CopyAhead::stop() {
  const std::lock_guard guard(planLock_);
  state_ = State::kStopped;
  changed_.notify_all();
}

uint64_t CopyAhead::takeCopiedBytes() {
  stop();
  const auto guard = hold();
  return std::exchange(copiedBytes_, 0);
}

std::unique_lock<std::mutex> CopyAhead::hold() {
  wanted_ = true;
  std::unique_lock guard(mirrorLock_);
  wanted_ = false;
  return guard;
}

void CopyAhead::run() {
  std::unique_lock guard(planLock_);
  size_t bytes = SIZE_MAX;
  for (uint64_t restNs = 0; state_ != State::kStopped;) {
    const FrozenRanges ranges = ranges_;
    const State state = state_;
    const int round = state == State::kConverging ? ++rounds_ : 0;
    guard.unlock();
    const uint64_t startNs = os::monotonicNs();
    if (test_hooks::skipsCopyRound()) {
      bytes = 0;
    } else {
      bytes =
          round == 1 || round == 2 ? copyByHeat(ranges, round == 1) : copyInOrder(ranges, bytes);
    }
    guard.lock();
    if (state_ != state) continue;
    restNs = judgeRound(bytes, os::monotonicNs() - startNs, restNs);
    if (restNs > 0) changed_.wait_for(guard, std::chrono::nanoseconds(restNs));
  }
}

size_t CopyAhead::copyByHeat(const FrozenRanges& ranges, bool isFirstRound) {
  size_t total = 0;
  for (const Range& chunk : heat_.coldestFirst(ranges)) {
    if (isFirstRound) heat_.watched(chunk);
    const size_t bytes = copyPiece(chunk);
    if (state_ == State::kStopped) break;
    if (!isFirstRound) heat_.rewritten(chunk, bytes);
    total += bytes;
  }
  return total;
}

// A capture waits for the piece in hand, so each should hold about a chunk's worth of writes. Fewer
// and larger pieces interrupt the mutator's core less often.
size_t CopyAhead::copyInOrder(const FrozenRanges& ranges, size_t lastBytes) {
  size_t spanBytes = 0;
  for (const Range& range : ranges) spanBytes += range.size;
  const size_t pieceBytes =
      std::clamp<size_t>(spanBytes / std::max<size_t>(lastBytes, 1), 1, kMostChunksPerPiece) *
      Layout::ChunkBytes;
  size_t total = 0;
  for (const Range& range : ranges) {
    for (size_t at = 0; at < range.size && state_ != State::kStopped; at += pieceBytes) {
      total += copyPiece({range.offset + at, std::min(pieceBytes, range.size - at)});
    }
  }
  return total;
}

size_t CopyAhead::copyPiece(const Range& piece) {
  while (wanted_) std::this_thread::yield();
  const std::lock_guard guard(mirrorLock_);
  if (state_ == State::kStopped) return 0;
  const size_t bytes = mirror_.update(piece, Mirror::Update::kAhead).value_or(0);
  copiedBytes_ += bytes;
  counters.mirroredAheadBytes += bytes;
  return bytes;
}

uint64_t CopyAhead::judgeRound(size_t bytes, uint64_t roundNs, uint64_t lastRestNs) {
  if (state_ == State::kConverging) {
    if (bytes > fewestBytes_ / 4 * 3) setbacks_++;
    fewestBytes_ = std::min(fewestBytes_, bytes);
    if (bytes <= kLittleBytes || setbacks_ == kMostSetbacks) enter(State::kConverged);
    return 0;
  }
  const uint64_t idleNs = bytes == 0 ? std::clamp(2 * lastRestNs, kShortestIdleNs, kLongestIdleNs)
                                     : std::max(kRestsPerRound * roundNs, kShortestIdleNs);
  // The longer that the mutator has gone without a safepoint, the less likely is one now.
  const uint64_t waitedNs = os::monotonicNs() - enteredAtNs_;
  return state_ == State::kIdling ? idleNs : std::min(idleNs, waitedNs / 8);
}

}  // namespace forkmark::collect
