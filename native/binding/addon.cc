#include "binding/exports.h"

namespace {

Napi::Object initialise(Napi::Env env, Napi::Object exports) {
  using namespace forkmark::binding;
  for (auto* add :
       {exportSystem, exportHeap, exportSnapshot, exportSampler, exportCausal, exportPlatform}) {
    add(env, exports);
  }
  return exports;
}

}  // namespace

NODE_API_MODULE(forkmark, initialise)
