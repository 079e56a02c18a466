#include <dlfcn.h>

#include "profile/os/v8_interrupt.h"

namespace forkmark::os {

V8Interrupt findV8Interrupt() {
  return {
      reinterpret_cast<decltype(V8Interrupt::currentIsolate)>(
          dlsym(RTLD_DEFAULT, "_ZN2v87Isolate10GetCurrentEv")),
      reinterpret_cast<decltype(V8Interrupt::request)>(
          dlsym(RTLD_DEFAULT, "_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_")),
  };
}

}  // namespace forkmark::os
