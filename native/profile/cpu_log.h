// A thread's CPU clock over time. It tells which of V8's stack samples found the thread running.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <thread>

#include "profile/os/sample_signal.h"

namespace forkmark::profile {

// Made, stopped and destroyed on the thread that it watches.
class CpuLog final : os::SampleListener {
 public:
  struct Reading {
    uint64_t timeNs;
    uint64_t cpuNs : 63;
    uint64_t asleep : 1;  // Known only to a reading taken in the signal handler.
  };

  // 64 MiB, of which only the written part is resident. A signal handler cannot grow a buffer.
  static constexpr size_t kCapacity = size_t{1} << 22;

  // With a period, another thread polls the clock. With 0, each of V8's signals reads it.
  explicit CpuLog(uint64_t pollPeriodNs);
  CpuLog(const CpuLog&) = delete;
  CpuLog& operator=(const CpuLog&) = delete;
  ~CpuLog() { stop(); }

  std::span<const Reading> stop();

 private:
  void sampled(bool asleep) override;
  void append(uint64_t cpuNs, bool asleep);

  std::unique_ptr<Reading[]> readings_{new Reading[kCapacity]};
  std::atomic<size_t> count_{0};
  std::atomic<bool> stopped_{false};
  std::thread poller_;
};

}  // namespace forkmark::profile
