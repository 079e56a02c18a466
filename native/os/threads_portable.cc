#include <algorithm>

#include "os/clock.h"
#include "os/threads.h"

namespace forkmark::os {

// POSIX has no wait that both works across processes and survives the death of one, so this polls.
void waitOnWord(const std::atomic<uint32_t>& word, uint32_t seen, uint64_t timeoutNs) {
  const uint64_t startNs = monotonicNs();
  for (uint64_t sleptNs = 0; word == seen && sleptNs < timeoutNs;) {
    sleepNs(std::min(timeoutNs - sleptNs, std::clamp<uint64_t>(sleptNs / 4, 20'000, 2'000'000)));
    sleptNs = monotonicNs() - startNs;
  }
}

void wakeWord(const std::atomic<uint32_t>& /*word*/) {}

void becomeBackground(const char* /*name*/) {}

int currentCore() { return -1; }

void keepOffCore(int /*core*/, uint64_t /*threadId*/, uint32_t /*threads*/) {}

bool startCloneThread(int (* /*body*/)(void*), void* /*argument*/) { return false; }

}  // namespace forkmark::os
