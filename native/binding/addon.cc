#include "binding/exports.h"

namespace {

Napi::Object initialise(Napi::Env /*env*/, Napi::Object exports) {
  using namespace forkmark::binding;
  for (auto* exportPart : {exportSystem, exportHeap, exportSnapshot, exportSampler, exportCausal,
                           exportProgram, exportTestHooks}) {
    exportPart(exports);
  }
  return exports;
}

}  // namespace

NODE_API_MODULE(forkmark, initialise)
