#include "os/clock.h"
#include "os/windows_api.h"
// After windows.h.
#include <psapi.h>

namespace forkmark::os {
namespace {

// Sleep() rounds up to the scheduler's tick of 15.6 ms. This timer, from Windows 10 1803, is good
// to about half a millisecond.
bool sleepOnTimer(uint64_t ns) {
  constexpr DWORD kHighResolution = 2;
  const OwnedHandle timer(
      CreateWaitableTimerExW(nullptr, nullptr, kHighResolution, TIMER_ALL_ACCESS));
  LARGE_INTEGER due{};
  due.QuadPart = -static_cast<LONGLONG>(ns / 100);
  return timer && SetWaitableTimer(timer.get(), &due, 0, nullptr, nullptr, FALSE) &&
         WaitForSingleObject(timer.get(), INFINITE) == WAIT_OBJECT_0;
}

uint64_t nsOf(FILETIME time) {
  return (uint64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime) * 100;
}

}  // namespace

uint64_t monotonicNs() {
  constexpr uint64_t kNsPerSecond = 1'000'000'000;
  LARGE_INTEGER counter{};
  LARGE_INTEGER frequency{};
  QueryPerformanceCounter(&counter);
  QueryPerformanceFrequency(&frequency);
  const auto ticks = static_cast<uint64_t>(counter.QuadPart);
  const auto perSecond = static_cast<uint64_t>(frequency.QuadPart);
  return ticks / perSecond * kNsPerSecond + ticks % perSecond * kNsPerSecond / perSecond;
}

// Advances only at the scheduler's tick.
uint64_t threadCpuNs() {
  FILETIME created{}, exited{}, kernel{}, user{};
  GetThreadTimes(GetCurrentThread(), &created, &exited, &kernel, &user);
  return nsOf(kernel) + nsOf(user);
}

void sleepNs(uint64_t ns) {
  constexpr uint64_t kShortestTimerNs = 500'000;
  if (ns < kShortestTimerNs) {
    for (const uint64_t endNs = monotonicNs() + ns; monotonicNs() < endNs;) SwitchToThread();
  } else if (!sleepOnTimer(ns)) {
    Sleep(static_cast<DWORD>((ns + 999'999) / 1'000'000));
  }
}

uint32_t processId() { return GetCurrentProcessId(); }

uint64_t threadId() { return GetCurrentThreadId(); }

uint64_t pageFaults() {
  PROCESS_MEMORY_COUNTERS counters{};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return counters.PageFaultCount;
}

}  // namespace forkmark::os
