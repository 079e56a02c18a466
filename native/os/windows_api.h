// What the _win files share. Never included elsewhere.
#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <system_error>

#include "os/faults.h"
#include "os/memory.h"

namespace forkmark::os {

// Windows' own texts are in the user's code page and end in a line break, so only the number is
// kept.
class WindowsCategory final : public std::error_category {
 public:
  const char* name() const noexcept override { return "windows"; }
  std::string message(int code) const override {
    const bool noMemory = code == ERROR_NOT_ENOUGH_MEMORY || code == ERROR_COMMITMENT_LIMIT;
    return "Windows error " + std::to_string(code) + (noMemory ? " (out of memory)" : "");
  }
};

[[noreturn]] inline void throwWindowsError(const char* call, DWORD code = GetLastError()) {
  static const WindowsCategory category;
  throw std::system_error(static_cast<int>(code), category, call);
}

inline void throwIfInjected(const char* call) {
  if (const int code = injectedFault(call)) throwWindowsError(call, static_cast<DWORD>(code));
}

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using OwnedHandle = std::unique_ptr<void, HandleCloser>;

// Null if the library lacks it.
template <class Function>
Function* findFunction(HMODULE library, const char* name) {
  return reinterpret_cast<Function*>(reinterpret_cast<void (*)()>(GetProcAddress(library, name)));
}

// A Mapping with further VirtualAlloc flags.
Mapping reserve(size_t size, size_t alignment, DWORD flags);

}  // namespace forkmark::os
