#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <stdexcept>

#include "snapshot/quick_exit.h"

namespace forkmark::capture {
namespace {

// A std::function<void(Environment*, int)> with no state, as Node's libstdc++ lays it out. The
// addon may have been built with another library.
struct ExitHandler {
  std::array<void*, 2> state{};
  bool (*manage)(void*, const void*, int) = [](void*, const void*, int) { return false; };
  void (*invoke)(const void*, void*, const int*) = [](const void*, void*, const int* status) {
    (void)std::fflush(nullptr);
    _exit(*status);
  };
};

template <class Function>
Function* exportOfNode(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  if (address == nullptr) throw std::runtime_error("this build of Node has no hook for its exit");
  return reinterpret_cast<Function*>(address);
}

}  // namespace

void skipTeardownAtExit() {
  void* isolate = exportOfNode<void*()>("_ZN2v87Isolate10GetCurrentEv")();
  void* context = exportOfNode<void*(void*)>("_ZN2v87Isolate17GetCurrentContextEv")(isolate);
  void* environment = exportOfNode<void*(void*)>(
      "_ZN4node21GetCurrentEnvironmentEN2v85LocalINS0_7ContextEEE")(context);
  ExitHandler handler;
  exportOfNode<void(void*, ExitHandler*)>(
      "_ZN4node21SetProcessExitHandlerEPNS_11EnvironmentEOSt8functionIFvS1_iEE")(environment,
                                                                                 &handler);
}

}  // namespace forkmark::capture
