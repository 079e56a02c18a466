#include <windows.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <system_error>

#include "profile/os/thread_clock.h"

namespace forkmark::os {
namespace {

uint64_t cyclesOf(HANDLE thread) {
  ULONG64 cycles = 0;
  return QueryThreadCycleTime(thread, &cycles) ? cycles : 0;
}

// Advances only at the scheduler's tick.
uint64_t coarseNsOf(HANDLE thread) {
  FILETIME created{}, exited{}, kernel{}, user{};
  GetThreadTimes(thread, &created, &exited, &kernel, &user);
  const auto nsOf = [](FILETIME time) {
    return (uint64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime) * 100;
  };
  return nsOf(kernel) + nsOf(user);
}

// Windows does not publish the rate. Preemption only lowers a measurement, so the highest counts.
double measureCyclesPerNs() {
  using Clock = std::chrono::steady_clock;
  double highest = 0;
  for (int attempt = 0; attempt < 5; attempt++) {
    const auto began = Clock::now();
    const uint64_t before = cyclesOf(GetCurrentThread());
    while (Clock::now() - began < std::chrono::microseconds(500)) YieldProcessor();
    const auto cycles = static_cast<double>(cyclesOf(GetCurrentThread()) - before);
    const std::chrono::duration<double, std::nano> elapsed = Clock::now() - began;
    highest = (std::max)(highest, cycles / elapsed.count());
  }
  return highest;
}

}  // namespace

ThreadClock openThreadClock() {
  HANDLE handle = OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, GetCurrentThreadId());
  if (handle == nullptr) {
    throw std::system_error(static_cast<int>(GetLastError()), std::system_category(), "OpenThread");
  }
  const std::shared_ptr<void> thread(handle, [](HANDLE owned) { CloseHandle(owned); });
  static const double cyclesPerNs = measureCyclesPerNs();
  // Wine counts no cycles.
  if (cyclesPerNs == 0) return [thread] { return coarseNsOf(thread.get()); };
  return [thread] {
    return static_cast<uint64_t>(static_cast<double>(cyclesOf(thread.get())) / cyclesPerNs);
  };
}

}  // namespace forkmark::os
