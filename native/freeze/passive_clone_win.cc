#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>
#include <vector>

#include "freeze/passive_clone.h"
#include "os/faults.h"
#include "os/windows_api.h"
// After windows.h.
#include <psapi.h>

namespace forkmark::os {
namespace {

// From processsnapshot.h, which mingw lacks. The Pss functions return their error code.
constexpr DWORD kCaptureVaClone = 0x00000001;
constexpr DWORD kBreakawayOptional = 0x04000000;
constexpr DWORD kBreakaway = 0x08000000;
constexpr DWORD kUseVmAllocations = 0x20000000;
constexpr DWORD kReleaseSection = 0x80000000;
constexpr int kQueryVaClone = 1;

struct Api {
  explicit Api(HMODULE library)
      : capture(findFunction<Capture>(library, "PssCaptureSnapshot")),
        query(findFunction<Query>(library, "PssQuerySnapshot")),
        release(findFunction<Free>(library, "PssFreeSnapshot")),
        read(findFunction<decltype(ReadProcessMemory)>(library, "ReadProcessMemory")) {}

  bool isComplete() const { return capture != nullptr && query != nullptr && release != nullptr; }

  using Capture = DWORD WINAPI(HANDLE process, DWORD flags, DWORD contextFlags, void** snapshot);
  using Query = DWORD WINAPI(void* snapshot, int what, void* answer, DWORD answerBytes);
  using Free = DWORD WINAPI(HANDLE process, void* snapshot);
  Capture* capture;
  Query* query;
  Free* release;
  decltype(ReadProcessMemory)* read;
};

const Api& api() {
  static const Api found = [] {
    const char* standIn = testSetting("FORKMARK_TEST_PSS");
    return Api(standIn != nullptr ? LoadLibraryA(standIn) : GetModuleHandleW(L"kernel32.dll"));
  }();
  return found;
}

// Windows closes this job when the process ends, however it ends, and so ends every clone in it.
HANDLE cloneJob() {
  static const HANDLE job = [] {
    const HANDLE created = CreateJobObjectW(nullptr, nullptr);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    SetInformationJobObject(created, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    return created;
  }();
  return job;
}

struct SnapshotFreer {
  void operator()(void* snapshot) const { api().release(GetCurrentProcess(), snapshot); }
};

class PssClone final : public PassiveClone {
 public:
  explicit PssClone(std::span<const Bytes> ranges) : unsurveyed_(ranges.begin(), ranges.end()) {
    constexpr DWORD kFlags =
        kCaptureVaClone | kBreakaway | kBreakawayOptional | kUseVmAllocations | kReleaseSection;
    void* snapshot = nullptr;
    if (const DWORD code = api().capture(GetCurrentProcess(), kFlags, 0, &snapshot)) {
      throwWindowsError("PssCaptureSnapshot", code);
    }
    snapshot_.reset(snapshot);
    if (const DWORD code = api().query(snapshot, kQueryVaClone, &process_, sizeof process_)) {
      throwWindowsError("PssQuerySnapshot", code);
    }
    // If this is refused, the destructor still ends the clone: only an abrupt exit leaves it
    // behind.
    AssignProcessToJobObject(cloneJob(), process_);
  }

  // PssFreeSnapshot alone leaves the clone behind. If this is refused, the job ends it at exit.
  ~PssClone() override {
    if (injectedFault("TerminateProcess") == 0) TerminateProcess(process_, 0);
  }

  int pid() const override { return static_cast<int>(GetProcessId(process_)); }

  void read(const std::byte* source, Bytes into) override {
    for (; !unsurveyed_.empty(); unsurveyed_.pop_back()) survey(unsurveyed_.back());
    while (!into.empty()) {
      const auto found = regionsByEnd_.upper_bound(source);
      if (found == regionsByEnd_.end()) throwWindowsError("the clone", ERROR_INVALID_ADDRESS);
      const auto [end, committed] = *found;
      const Bytes piece = into.first(std::min(into.size(), static_cast<size_t>(end - source)));
      if (!committed) {
        std::ranges::fill(piece, std::byte{0});
      } else if (!api().read(process_, source, piece.data(), piece.size(), nullptr)) {
        throwWindowsError("ReadProcessMemory");
      }
      source += piece.size();
      into = into.subspan(piece.size());
    }
  }

  // A page stays shareable from the capture until this process writes to it.
  std::optional<uint64_t> divergedBytes(Bytes range) override {
    std::array<PSAPI_WORKING_SET_EX_INFORMATION, 512> pages{};
    uint64_t total = 0;
    for (size_t at = 0; at < range.size();) {
      size_t count = 0;
      for (; count < pages.size() && at < range.size(); at += pageBytes()) {
        pages[count++].VirtualAddress = range.data() + at;
      }
      const auto size = static_cast<DWORD>(count * sizeof pages[0]);
      if (!K32QueryWorkingSetEx(GetCurrentProcess(), pages.data(), size)) return std::nullopt;
      for (const auto& page : std::span(pages).first(count)) {
        if (page.VirtualAttributes.Valid && !page.VirtualAttributes.Shared) total += pageBytes();
      }
    }
    return total;
  }

 private:
  // Asks the clone itself what was committed at the capture: Windows refuses to read the rest,
  // which stands for zeros. Not in the pause, since it walks the page tables.
  void survey(Bytes range) {
    for (const std::byte* at = range.data(); at < range.data() + range.size();) {
      MEMORY_BASIC_INFORMATION region{};
      if (VirtualQueryEx(process_, at, &region, sizeof region) == 0) {
        throwWindowsError("VirtualQueryEx");
      }
      // A mapped view is not frozen, and a clone that is dying has nothing at all.
      if (region.State == MEM_FREE || region.Type != MEM_PRIVATE) {
        throwWindowsError("the clone lacks a range", ERROR_INVALID_ADDRESS);
      }
      at = static_cast<const std::byte*>(region.BaseAddress) + region.RegionSize;
      regionsByEnd_[at] = region.State == MEM_COMMIT;
    }
  }

  std::unique_ptr<void, SnapshotFreer> snapshot_;
  HANDLE process_ = nullptr;  // Borrowed from the snapshot.
  std::vector<Bytes> unsurveyed_;
  // Whether each is committed.
  std::map<const std::byte*, bool> regionsByEnd_;
};

}  // namespace

bool offersPassiveClones() { return true; }

void requirePassiveClones() {
  if (!api().isComplete()) throw std::runtime_error("kernel32.dll lacks the Pss functions");
}

bool passiveCloneCanHold(Bytes range) {
  MEMORY_BASIC_INFORMATION region{};
  if (!api().isComplete() || range.empty()) return false;
  if (VirtualQuery(&range.back(), &region, sizeof region) == 0) return false;
  // Nothing documents that a clone inherits memory under a write watch.
  void* page = nullptr;
  ULONG_PTR count = 1;
  DWORD granularity = 0;
  const bool watched =
      GetWriteWatch(0, region.BaseAddress, pageBytes(), &page, &count, &granularity) == 0;
  return region.Type == MEM_PRIVATE && !watched;
}

std::unique_ptr<PassiveClone> capturePassiveClone(std::span<const Bytes> ranges) {
  requirePassiveClones();
  return std::make_unique<PssClone>(ranges);
}

}  // namespace forkmark::os
