#include "binding/exports.h"
#include "os/clock.h"

namespace forkmark::binding {
namespace {

template <uint64_t (*read)()>
Napi::Value counter(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), static_cast<double>(read()));
}

}  // namespace

void exportSystem(Napi::Object exports) {
  add<counter<os::threadId>>(exports, "threadId");
  add<counter<os::threadCpuNs>>(exports, "threadCpuNs");
  add<counter<os::pageFaults>>(exports, "pageFaults");
}

}  // namespace forkmark::binding
