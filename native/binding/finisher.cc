// A finisher is a JavaScript function that runs on its thread just before that thread is ended from
// outside. An interrupt reaches a thread that is busy or in Atomics.wait; a thread-safe function
// reaches one that waits in its event loop.
//
// V8's header forbids JavaScript in an interrupt, though its inspector evaluates scripts there. No
// other way reaches a busy thread. So an interrupt goes only to a thread that is about to be ended.
#include "binding/finisher.h"

#include <set>
#include <utility>

#include "binding/exports.h"
#include "os/clock.h"
#include "profile/finishers.h"
#include "profile/os/fatal_signal.h"
#include "profile/os/v8_interrupt.h"

namespace forkmark::binding {
namespace {

using profile::Finishers;

struct Finisher {
  uint32_t threadId;
  Napi::FunctionReference function;
};

// Null once it has begun. Its environment's cleanup hook owns it.
thread_local Finisher* pending = nullptr;
thread_local bool finishing = false;

void runFinisher() {
  if (finishing) return;
  if (Finisher* finisher = std::exchange(pending, nullptr)) {
    finishing = true;
    Finishers::ofProcess().begin(finisher->threadId);
    try {
      const Napi::HandleScope scope(finisher->function.Env());
      finisher->function.Call({});
    } catch (const Napi::Error&) {
      // The thread is being terminated. The launcher will find its report missing.
    }
    Finishers::ofProcess().remove(finisher->threadId);
    finishing = false;
  }
  // Without the delay the program would be dead by now, so it must do nothing more.
  while (os::dyingOfSignal()) os::sleepNs(100'000'000);
}

void setFinisher(const Napi::CallbackInfo& info) {
  Napi::Env env = info.Env();
  const uint32_t threadId = info[0].As<Napi::Number>();
  auto* finisher = new Finisher{threadId, Napi::Persistent(info[1].As<Napi::Function>())};
  pending = finisher;

  const auto wakeUp = Napi::ThreadSafeFunction::New(env, Napi::Function(), "forkmark", 0, 1);
  wakeUp.Unref(env);
  const os::V8Interrupt v8 = os::findV8Interrupt();
  void* isolate = v8.currentIsolate && v8.request ? v8.currentIsolate() : nullptr;
  Finishers::ofProcess().add(threadId, [wakeUp, v8, isolate] {
    if (isolate)
      v8.request(
          isolate, [](void*, void*) { runFinisher(); }, nullptr);
    wakeUp.NonBlockingCall([](Napi::Env, Napi::Function) { runFinisher(); });
  });
  // Hooks run last first, so nobody can summon this thread once `wakeUp` is gone.
  env.AddCleanupHook([finisher] {
    Finishers::ofProcess().remove(finisher->threadId);
    pending = nullptr;
    delete finisher;
  });
}

void finishThisThread(const Napi::CallbackInfo& /*info*/) { runFinisher(); }

void finishIfDying(const Napi::CallbackInfo& /*info*/) {
  if (os::dyingOfSignal()) runFinisher();
}

void finishThreads(const Napi::CallbackInfo& info) {
  const auto list = info[0].As<Napi::Array>();
  std::set<uint32_t> ids;
  for (uint32_t i = 0; i < list.Length(); i++)
    ids.insert(list.Get(i).As<Napi::Number>().Uint32Value());
  Finishers::ofProcess().finish([&ids](uint32_t id) { return ids.contains(id); });
}

void finishAllWorkers(const Napi::CallbackInfo& /*info*/) {
  Finishers::ofProcess().finish([](uint32_t id) { return id != 0; });
}

void finishOnSignal(const Napi::CallbackInfo& info) {
  os::delayFatalSignal(info[0].As<Napi::Number>(),
                       [] { Finishers::ofProcess().finish([](uint32_t) { return true; }); });
}

void leaveSignal(const Napi::CallbackInfo& info) {
  os::leaveSignalToProgram(info[0].As<Napi::Number>());
}

}  // namespace

void exportFinisher(Napi::Object exports) {
  add<setFinisher>(exports, "setFinisher");
  add<finishThisThread>(exports, "finishThisThread");
  add<finishIfDying>(exports, "finishIfDying");
  add<finishThreads>(exports, "finishThreads");
  add<finishAllWorkers>(exports, "finishAllWorkers");
  add<finishOnSignal>(exports, "finishOnSignal");
  add<leaveSignal>(exports, "leaveSignal");
}

}  // namespace forkmark::binding
