#include <memory>
#include <utility>

#include "binding/exports.h"
#include "binding/finisher.h"
#include "profile/cpu_log.h"

namespace forkmark::binding {
namespace {

using profile::CpuLog;

// Its environment's cleanup hook owns it, so that no poller outlives the clock that it reads. A
// destructor here would join the poller under Windows's loader lock, and hang.
thread_local CpuLog* cpuLog = nullptr;

std::unique_ptr<CpuLog> takeCpuLog() {
  return std::unique_ptr<CpuLog>(std::exchange(cpuLog, nullptr));
}

Napi::Value hasSampleSignal(const Napi::CallbackInfo& info) {
  return Napi::Boolean::New(info.Env(), os::hasSampleSignal());
}

void startCpuLog(const Napi::CallbackInfo& info) {
  const uint64_t pollPeriodUs = info[0].As<Napi::Number>().Uint32Value();
  takeCpuLog();
  cpuLog = new CpuLog(pollPeriodUs * 1000);
}

Napi::Value stopCpuLog(const Napi::CallbackInfo& info) {
  const Napi::Env env = info.Env();
  const std::unique_ptr<CpuLog> log = takeCpuLog();
  if (!log) throw Napi::Error::New(env, "This thread has no CPU log.");
  const auto readings = log->stop();
  auto timesUs = Napi::Float64Array::New(env, readings.size());
  auto cpuUs = Napi::Float64Array::New(env, readings.size());
  auto asleep = Napi::Uint8Array::New(env, readings.size());
  for (size_t i = 0; i < readings.size(); i++) {
    timesUs[i] = static_cast<double>(readings[i].timeNs) / 1000;
    cpuUs[i] = static_cast<double>(readings[i].cpuNs) / 1000;
    asleep[i] = readings[i].asleep;
  }
  auto result = Napi::Object::New(env);
  result["timesUs"] = timesUs;
  result["cpuUs"] = cpuUs;
  result["asleep"] = asleep;
  result["full"] = readings.size() == CpuLog::kCapacity;
  return result;
}

}  // namespace

void exportSampler(Napi::Object exports) {
  exports.Env().AddCleanupHook([] { takeCpuLog(); });
  add<hasSampleSignal>(exports, "hasSampleSignal");
  add<startCpuLog>(exports, "startCpuLog");
  add<stopCpuLog>(exports, "stopCpuLog");
  exportFinisher(exports);
}

}  // namespace forkmark::binding
