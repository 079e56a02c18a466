#include <windows.h>

#include "profile/os/v8_interrupt.h"

namespace forkmark::os {
namespace {

template <typename Function>
Function exported(const char* name) {
  const FARPROC address = GetProcAddress(GetModuleHandleW(nullptr), name);
  return reinterpret_cast<Function>(reinterpret_cast<void (*)()>(address));
}

}  // namespace

// These names exist in 64-bit builds alone, where `this` is passed like a first argument.
V8Interrupt findV8Interrupt() {
  return {
      exported<decltype(V8Interrupt::currentIsolate)>("?GetCurrent@Isolate@v8@@SAPEAV12@XZ"),
      exported<decltype(V8Interrupt::request)>(
          "?RequestInterrupt@Isolate@v8@@QEAAXP6AXPEAV12@PEAX@Z1@Z"),
  };
}

}  // namespace forkmark::os
