#include <algorithm>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "os/demand_commit.h"
#include "os/windows_api.h"

namespace forkmark::os {
namespace {

// An exception costs as much as several page faults, so each one commits a few pages.
constexpr size_t kStepBytes = size_t{64} << 10;

struct Registry {
  std::shared_mutex lock;
  std::map<uintptr_t, Bytes, std::greater<>> byStart;
};

// Never destroyed: the handler can run until the process is gone.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

uintptr_t startOf(Bytes range) { return reinterpret_cast<uintptr_t>(range.data()); }

// Empty if the address is not ours.
Bytes stepAround(uintptr_t address) {
  const std::shared_lock guard(registry().lock);
  const auto found = registry().byStart.lower_bound(address);
  if (found == registry().byStart.end()) return {};
  const auto [start, range] = *found;
  if (address - start >= range.size()) return {};
  const size_t offset = (address - start) / kStepBytes * kStepBytes;
  return range.subspan(offset, std::min(kStepBytes, range.size() - offset));
}

// A refusal can be passing, while Windows grows the page file, and there is no one to report it to.
bool commitPatiently(Bytes step) {
  for (int attempt = 0; attempt < 100; attempt++) {
    if (VirtualAlloc(step.data(), step.size(), MEM_COMMIT, PAGE_READWRITE) != nullptr) return true;
    Sleep(50);
  }
  return false;
}

LONG WINAPI onException(EXCEPTION_POINTERS* exception) {
  constexpr ULONG_PTR kExecuting = 8;
  const EXCEPTION_RECORD& record = *exception->ExceptionRecord;
  if (record.ExceptionCode != EXCEPTION_ACCESS_VIOLATION ||
      record.ExceptionInformation[0] == kExecuting) {
    return EXCEPTION_CONTINUE_SEARCH;
  }
  const DWORD lastError = GetLastError();
  const Bytes step = stepAround(record.ExceptionInformation[1]);
  const bool committed = !step.empty() && commitPatiently(step);
  SetLastError(lastError);
  return committed ? EXCEPTION_CONTINUE_EXECUTION : EXCEPTION_CONTINUE_SEARCH;
}

void installHandler() {
  // Node unloads an addon when the last Worker that used it ends.
  HMODULE self = nullptr;
  const DWORD flags = GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS;
  if (!GetModuleHandleExW(flags, reinterpret_cast<LPCWSTR>(&onException), &self)) {
    throwWindowsError("GetModuleHandleEx");
  }
  if (AddVectoredExceptionHandler(1, onException) == nullptr) {
    throwWindowsError("AddVectoredExceptionHandler", ERROR_NOT_ENOUGH_MEMORY);
  }
}

}  // namespace

void commitOnDemand(Bytes reserved) {
  [[maybe_unused]] static const bool installed = (installHandler(), true);
  const std::lock_guard guard(registry().lock);
  registry().byStart[startOf(reserved)] = reserved;
}

void stopCommittingOnDemand(Bytes reserved) {
  const std::lock_guard guard(registry().lock);
  registry().byStart.erase(startOf(reserved));
}

}  // namespace forkmark::os
