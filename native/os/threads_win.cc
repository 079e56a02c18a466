#include <cstring>
#include <string>

#include "os/clock.h"
#include "os/threads.h"
#include "os/windows_api.h"

namespace forkmark::os {
namespace {

void* addressOf(const std::atomic<uint32_t>& word) {
  return const_cast<std::atomic<uint32_t>*>(&word);
}

}  // namespace

void waitOnWord(const std::atomic<uint32_t>& word, uint32_t seen, uint64_t timeoutNs) {
  // WaitOnAddress times out only at the scheduler's tick, which would stretch a pause to 16 ms.
  constexpr uint64_t kTickNs = 16'000'000;
  constexpr uint64_t kNapNs = 500'000;
  if (timeoutNs >= kTickNs) {
    WaitOnAddress(addressOf(word), &seen, sizeof seen, static_cast<DWORD>(timeoutNs / 1'000'000));
    return;
  }
  const uint64_t startNs = monotonicNs();
  for (uint64_t ns = 0; word == seen && ns < timeoutNs; ns = monotonicNs() - startNs) {
    sleepNs(timeoutNs - ns < kNapNs ? 1000 : kNapNs);
  }
}

void wakeWord(const std::atomic<uint32_t>& word) { WakeByAddressAll(addressOf(word)); }

void becomeBackground(const char* name) {
  // A thread that wakes is otherwise boosted above the mutator.
  SetThreadPriorityBoost(GetCurrentThread(), TRUE);
  // From Windows 10 1607.
  if (auto* describe = findFunction<HRESULT WINAPI(HANDLE, PCWSTR)>(
          GetModuleHandleW(L"kernelbase.dll"), "SetThreadDescription")) {
    describe(GetCurrentThread(), std::wstring(name, name + std::strlen(name)).c_str());
  }
}

int currentCore() { return -1; }

// Windows moves a thread that wakes to an idle core by itself.
void keepOffCore(int /*core*/, uint64_t /*threadId*/, uint32_t /*threads*/) {}

bool startCloneThread(int (* /*body*/)(void*), void* /*argument*/) { return false; }

}  // namespace forkmark::os
