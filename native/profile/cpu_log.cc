#include "profile/cpu_log.h"

#include "os/clock.h"
#include "profile/os/thread_clock.h"

namespace forkmark::profile {

CpuLog::CpuLog(uint64_t pollPeriodNs) {
  if (pollPeriodNs == 0) {
    append(os::threadCpuNs(), false);
    os::listenToSamples(this);
    return;
  }
  os::ThreadClock clock = os::openThreadClock();
  append(clock(), false);
  poller_ = std::thread([this, pollPeriodNs, clock = std::move(clock)] {
    do {
      os::sleepNs(pollPeriodNs);
      append(clock(), false);
    } while (!stopped_);
  });
}

std::span<const CpuLog::Reading> CpuLog::stop() {
  if (!stopped_.exchange(true)) {
    if (poller_.joinable()) {
      poller_.join();
    } else {
      os::listenToSamples(nullptr);
    }
  }
  return {readings_.get(), count_};
}

void CpuLog::sampled(bool asleep) { append(os::threadCpuNs(), asleep); }

void CpuLog::append(uint64_t cpuNs, bool asleep) {
  const size_t index = count_;
  if (index == kCapacity) return;
  readings_[index] = {os::monotonicNs(), cpuNs, asleep};
  count_ = index + 1;
}

}  // namespace forkmark::profile
