#include "binding/exports.h"
#include "os/clock.h"
#include "os/faults.h"

namespace forkmark::binding {
namespace {

template <uint64_t (*read)()>
Napi::Value counter(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), static_cast<double>(read()));
}

Napi::Value armFault(const Napi::CallbackInfo& info) {
  const std::string call = info[0].As<Napi::String>();
  const int code = info[1].As<Napi::Number>();
  const int count = info[2].As<Napi::Number>();
  return Napi::Boolean::New(info.Env(), os::armFault(call.c_str(), code, count));
}

}  // namespace

void exportSystem(Napi::Object exports) {
  add<counter<os::threadId>>(exports, "threadId");
  add<counter<os::threadCpuNs>>(exports, "threadCpuNs");
  add<counter<os::pageFaults>>(exports, "pageFaults");
  add<armFault>(exports, "armFault");
}

}  // namespace forkmark::binding
