#include "binding/exports.h"
#include "collect/counters.h"
#include "os/faults.h"

namespace forkmark::binding {
namespace {

Napi::Value imageCounters(const Napi::CallbackInfo& info) {
  const collect::Counters& counters = collect::counters;
  Napi::Object result = Napi::Object::New(info.Env());
  result["mirroredAheadBytes"] = static_cast<double>(counters.mirroredAheadBytes);
  result["mirroredInPauseBytes"] = static_cast<double>(counters.mirroredInPauseBytes);
  result["copyRounds"] = static_cast<double>(counters.copyRounds);
  result["cloneReads"] = static_cast<double>(counters.cloneReads);
  result["cloneReadBytes"] = static_cast<double>(counters.cloneReadBytes);
  return result;
}

Napi::Value armFault(const Napi::CallbackInfo& info) {
  const std::string call = info[0].As<Napi::String>();
  const int code = info[1].As<Napi::Number>();
  return Napi::Boolean::New(info.Env(),
                            os::armFault(call.c_str(), code, info[2].As<Napi::Number>()));
}

}  // namespace

void exportTestHooks(Napi::Object exports) {
  add<imageCounters>(exports, "imageCounters");
  add<armFault>(exports, "armFault");
}

}  // namespace forkmark::binding
