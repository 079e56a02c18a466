#include "binding/exports.h"
#include "profile/trace_files.h"

namespace forkmark::binding {
namespace {

std::string textAt(const Napi::CallbackInfo& info, size_t index) {
  return info[index].As<Napi::String>();
}

void openTraceFile(const Napi::CallbackInfo& info) {
  profile::openTraceFile(textAt(info, 0), textAt(info, 1));
}

Napi::Value extendTraceFile(const Napi::CallbackInfo& info) {
  const uint64_t size = profile::extendTraceFile(textAt(info, 0), textAt(info, 1), textAt(info, 2));
  return Napi::Number::New(info.Env(), static_cast<double>(size));
}

void closeTraceFile(const Napi::CallbackInfo& info) { profile::closeTraceFile(textAt(info, 0)); }

}  // namespace

void exportCausal(Napi::Env env, Napi::Object exports) {
  exports["openTraceFile"] = Napi::Function::New(env, openTraceFile, "openTraceFile");
  exports["extendTraceFile"] = Napi::Function::New(env, extendTraceFile, "extendTraceFile");
  exports["closeTraceFile"] = Napi::Function::New(env, closeTraceFile, "closeTraceFile");
}

}  // namespace forkmark::binding
