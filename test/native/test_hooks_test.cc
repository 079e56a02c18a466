#include <cstdlib>
#include <mutex>

#include "collect/counters.h"
#include "os/clock.h"
#include "os/faults.h"
#include "test_hooks.h"

namespace forkmark::test_hooks {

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
