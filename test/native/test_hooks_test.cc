#include <cstdlib>
#include <mutex>

#include "collect/counters.h"
#include "mark/kernels.h"
#include "os/clock.h"
#include "os/faults.h"
#include "test_hooks.h"

namespace forkmark::test_hooks {

// Small heaps never wait by block. While this is armed, any eight jobs in a row take every path.
void steerMark(mark::Job& job) {
  constexpr std::array<mark::Thresholds, 4> kThresholds{
      {{}, {.mostDepth = 8}, {.scatter = 0}, {.scatter = 0, .manyRefs = 0}}};
  static std::atomic<size_t> jobs;
  if (os::injectedFault("markPaths") == 0) return;
  const size_t turn = jobs++;
  job.thresholds = kThresholds[turn / 2 % kThresholds.size()];
  if (turn % 2 == 1) job.kernels = &mark::kPortableKernels;
}

bool endsMark(mark::Channel& channel, uint32_t& ticks, bool (*orphaned)()) {
  // Holds the marker back, alive and well, so that a test can act in the middle of a mark.
  for (int ms = ticks == 1 ? os::injectedFault("markDelayMs") : 0; ms > 0; ms--) {
    if (channel.control[Control::Stop] != 0 || (orphaned != nullptr && orphaned())) return false;
    channel.control[Control::Heartbeat] = ++ticks;
    os::sleepNs(1'000'000);
  }
  // The marker gives up with some marks set, which must then be discarded.
  return ticks > 1 && os::injectedFault("mark") != 0;
}

bool skipsCopyRound() {
  collect::counters.copyRounds++;
  if (const int ms = os::injectedFault("copyDelayMs")) os::sleepNs(ms * uint64_t{1'000'000});
  return os::injectedFault("copyAhead") != 0;
}

size_t cacheBlocks(size_t usual) {
  const char* setting = os::testSetting("FORKMARK_TEST_CACHE_BLOCKS");
  return setting != nullptr ? std::strtoul(setting, nullptr, 10) : usual;
}

// Both sides ask, since the clone uses the fault up in its own copy alone.
void runtimeForked(bool inClone) {
  if (os::injectedFault("cloneDeadlock") == 0 || !inClone) return;
  std::mutex held;
  held.lock();
  held.lock();
}

}  // namespace forkmark::test_hooks
