#include "binding/exports.h"
#include "collect/counters.h"

namespace forkmark::binding {
namespace {

Napi::Value imageCounters(const Napi::CallbackInfo& info) {
  const collect::Counters& counters = collect::counters;
  Napi::Object result = Napi::Object::New(info.Env());
  result["mirroredAheadBytes"] = static_cast<double>(counters.mirroredAheadBytes);
  result["mirroredInPauseBytes"] = static_cast<double>(counters.mirroredInPauseBytes);
  result["cloneReads"] = static_cast<double>(counters.cloneReads);
  result["cloneReadBytes"] = static_cast<double>(counters.cloneReadBytes);
  return result;
}

}  // namespace

void exportPlatform(Napi::Object exports) { add<imageCounters>(exports, "imageCounters"); }

}  // namespace forkmark::binding
