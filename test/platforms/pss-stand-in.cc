// Stands in for the Pss functions, which Wine lacks. Only the test build will load it.
//
// The "clone" is a suspended process that gets a copy of this one's private memory, at the same
// addresses. Like Windows, and unlike Wine, it refuses to read what is not committed, and leaves
// the clone running unless the caller ends it. The copy is not atomic, which the heap does not
// notice: only the capturing thread writes to it.
//
// FORKMARK_TEST_PSS_FAULT, read at each capture, is `capture`, `read` or `death`.
#include <windows.h>

#include <algorithm>
#include <atomic>
#include <string>

namespace {

constexpr DWORD kCaptureVaClone = 1;
constexpr int kQueryVaClone = 1;
// Lets the marker get some way first, so that there are marks to discard.
constexpr int kReadsBeforeFault = 3;

enum class Fault { kNone, kCapture, kRead, kDeath };
std::atomic<Fault> fault{Fault::kNone};
std::atomic<int> reads{0};

Fault requestedFault() {
  char text[16] = "";
  GetEnvironmentVariableA("FORKMARK_TEST_PSS_FAULT", text, sizeof text);
  const std::string name = text;
  if (name == "capture") return Fault::kCapture;
  if (name == "read") return Fault::kRead;
  return name == "death" ? Fault::kDeath : Fault::kNone;
}

MEMORY_BASIC_INFORMATION regionAt(HANDLE process, const char* address) {
  MEMORY_BASIC_INFORMATION region{};
  VirtualQueryEx(process, address, &region, sizeof region);
  return region;
}

// In pieces that fit in the pipe to Wine's server: a signal during a longer write makes Wine end
// the thread with "partial write".
void copyPages(HANDLE clone, char* start, size_t size) {
  constexpr size_t kPieceBytes = size_t{48} << 10;
  for (size_t at = 0; at < size; at += kPieceBytes) {
    WriteProcessMemory(clone, start + at, start + at, std::min(kPieceBytes, size - at), nullptr);
  }
}

// Returns the allocation's end. One whose place the helper itself uses is left out.
char* copyAllocation(HANDLE clone, char* start) {
  const HANDLE self = GetCurrentProcess();
  char* end = start;
  for (auto region = regionAt(self, end); region.AllocationBase == start;) {
    end += region.RegionSize;
    region = regionAt(self, end);
  }
  if (VirtualAllocEx(clone, start, end - start, MEM_RESERVE, PAGE_READWRITE) == nullptr) return end;
  for (char* at = start; at < end;) {
    const auto region = regionAt(self, at);
    if (region.RegionSize == 0) break;
    if (region.State == MEM_COMMIT && region.Protect == PAGE_READWRITE) {
      VirtualAllocEx(clone, at, region.RegionSize, MEM_COMMIT, PAGE_READWRITE);
      copyPages(clone, at, region.RegionSize);
    }
    at += region.RegionSize;
  }
  return end;
}

void copyPrivateMemory(HANDLE clone) {
  for (char* at = nullptr;;) {
    const auto region = regionAt(GetCurrentProcess(), at);
    if (region.RegionSize == 0) return;
    const bool wanted = region.State != MEM_FREE && region.Type == MEM_PRIVATE &&
                        region.AllocationProtect == PAGE_READWRITE && region.AllocationBase == at;
    at = wanted ? copyAllocation(clone, at) : at + region.RegionSize;
  }
}

bool isCommitted(HANDLE process, const char* start, size_t size) {
  for (const char* at = start; at < start + size;) {
    const auto region = regionAt(process, at);
    if (region.State != MEM_COMMIT) return false;
    at = static_cast<const char*>(region.BaseAddress) + region.RegionSize;
  }
  return true;
}

}  // namespace

extern "C" {

DWORD WINAPI PssCaptureSnapshot(HANDLE /*process*/, DWORD flags, DWORD /*context*/,
                                void** snapshot) {
  if ((flags & kCaptureVaClone) == 0) return ERROR_INVALID_PARAMETER;
  fault = requestedFault();
  reads = 0;
  if (fault == Fault::kCapture) return ERROR_COMMITMENT_LIMIT;
  wchar_t command[] = L"cmd.exe";
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION helper{};
  if (!CreateProcessW(nullptr, command, nullptr, nullptr, FALSE,
                      CREATE_SUSPENDED | DETACHED_PROCESS, nullptr, nullptr, &startup, &helper)) {
    return GetLastError();
  }
  CloseHandle(helper.hThread);
  copyPrivateMemory(helper.hProcess);
  *snapshot = helper.hProcess;
  return ERROR_SUCCESS;
}

DWORD WINAPI PssQuerySnapshot(void* snapshot, int what, void* answer, DWORD answerBytes) {
  if (what != kQueryVaClone) return ERROR_INVALID_PARAMETER;
  if (answerBytes != sizeof(HANDLE)) return ERROR_BAD_LENGTH;
  *static_cast<HANDLE*>(answer) = snapshot;
  return ERROR_SUCCESS;
}

DWORD WINAPI PssFreeSnapshot(HANDLE /*process*/, void* snapshot) {
  // Unlike a real clone the helper has a thread, which takes a moment to end.
  WaitForSingleObject(snapshot, 2000);
  return CloseHandle(snapshot) ? ERROR_SUCCESS : GetLastError();
}

// Exported as ReadProcessMemory.
BOOL WINAPI StandInReadProcessMemory(HANDLE process, const void* source, void* into, SIZE_T size,
                                     SIZE_T* done) {
  const bool faultIsDue = ++reads == kReadsBeforeFault;
  if (faultIsDue && fault == Fault::kDeath) {
    TerminateProcess(process, 1);
    WaitForSingleObject(process, INFINITE);
  } else if ((faultIsDue && fault == Fault::kRead) ||
             !isCommitted(process, static_cast<const char*>(source), size) ||
             !isCommitted(GetCurrentProcess(), static_cast<const char*>(into), size)) {
    SetLastError(ERROR_PARTIAL_COPY);
    return FALSE;
  }
  return ReadProcessMemory(process, source, into, size, done);
}

}  // extern "C"
