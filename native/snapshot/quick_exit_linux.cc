#include <unistd.h>

#include <array>
#include <cstdio>

#include "snapshot/node_exports.h"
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

}  // namespace

void skipTeardownAtExit() {
  void* context =
      exportOfNode<void*(void*)>("_ZN2v87Isolate17GetCurrentContextEv")(currentIsolate());
  void* environment = exportOfNode<void*(void*)>(
      "_ZN4node21GetCurrentEnvironmentEN2v85LocalINS0_7ContextEEE")(context);
  ExitHandler handler;
  exportOfNode<void(void*, ExitHandler*)>(
      "_ZN4node21SetProcessExitHandlerEPNS_11EnvironmentEOSt8functionIFvS1_iEE")(environment,
                                                                                 &handler);
}

}  // namespace forkmark::capture
