// snapshot.writeHeapSnapshot(). src/native/snapshot.ts describes these functions.
#include "binding/runtime_clone.h"

#include <tuple>

#include "binding/exports.h"
#include "snapshot/runtime_clone.h"

namespace forkmark::binding {
namespace {

using Handle = Napi::External<capture::RuntimeClone>;

capture::RuntimeClone& cloneOf(const Napi::CallbackInfo& info) {
  return *info[0].As<Handle>().Data();
}

Napi::Value tryCloneRuntime(const Napi::CallbackInfo& info) {
  const auto body = info[2].As<Napi::Function>();
  auto clone = capture::tryCloneRuntime({
      .keepFd = info[0].As<Napi::Number>(),
      .impatient = info[1].As<Napi::Boolean>(),
      .body = [&] { return body.Call({}).As<Napi::String>().Utf8Value(); },
      .mostBytes = info[3].As<Napi::Number>().Int64Value(),
  });
  return handleTo(info.Env(), std::move(clone));
}

Napi::Value pollClone(const Napi::CallbackInfo& info) {
  return Napi::Number::New(info.Env(), static_cast<int>(cloneOf(info).poll()));
}

void killClone(const Napi::CallbackInfo& info) { cloneOf(info).kill(info[1].As<Napi::Boolean>()); }

Napi::Value cloneEnding(const Napi::CallbackInfo& info) {
  const capture::RuntimeClone& clone = cloneOf(info);
  auto ending = Napi::Object::New(info.Env());
  ending["pid"] = clone.pid();
  ending["fate"] = clone.fate();
  const auto [takenBytes, passedBound] = clone.memoryTaken();
  ending["takenBytes"] = static_cast<double>(takenBytes);
  ending["passedBound"] = passedBound;
  if (const auto reply = clone.reply()) ending["reply"] = *reply;
  return ending;
}

Napi::Value canNameOpenFiles(const Napi::CallbackInfo& info) {
  return Napi::Boolean::New(info.Env(), capture::canNameOpenFiles());
}

void nameOpenFile(const Napi::CallbackInfo& info) {
  capture::nameOpenFile(info[0].As<Napi::Number>(), info[1].As<Napi::String>());
}

}  // namespace

Napi::Value handleTo(Napi::Env env, std::unique_ptr<capture::RuntimeClone> clone) {
  if (!clone) return env.Null();
  // This throws in a Worker that is ending, and the clone must then end too.
  const Handle handle =
      Handle::New(env, clone.get(), [](Napi::Env, capture::RuntimeClone* gone) { delete gone; });
  std::ignore = clone.release();
  return handle;
}

void exportRuntimeClone(Napi::Object exports) {
  exportRun(exports);
  add<tryCloneRuntime>(exports, "tryCloneRuntime");
  add<pollClone>(exports, "pollClone");
  add<killClone>(exports, "killClone");
  add<cloneEnding>(exports, "cloneEnding");
  add<canNameOpenFiles>(exports, "canNameOpenFiles");
  add<nameOpenFile>(exports, "nameOpenFile");
}

}  // namespace forkmark::binding
