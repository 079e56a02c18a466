// snapshot.run(). src/native/run.ts describes these functions.
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include <array>

#include "binding/exports.h"
#include "binding/open_heap.h"
#include "binding/runtime_clone.h"
#include "os/descriptor.h"
#include "os/posix_error.h"
#include "snapshot/cloned_loop.h"
#include "snapshot/lent_heap.h"
#include "snapshot/look_ups.h"
#include "snapshot/math_random.h"
#include "snapshot/os/change_watch.h"
#include "snapshot/os/guarded_files.h"
#include "snapshot/os/inherited_descriptors.h"
#include "snapshot/os/skipped_time.h"
#include "snapshot/parent_channel.h"
#include "snapshot/pending_work.h"

namespace forkmark::binding {
namespace {

uv_loop_s* loopOf(Napi::Env env) {
  uv_loop_s* loop = nullptr;
  napi_get_uv_event_loop(env, &loop);
  return loop;
}

[[noreturn]] void refuseFileChange(const std::string& path) {
  capture::failRun("ERR_RUN_UNSUPPORTED",
                   "In a clone, the function tried to change " + path +
                       ", which its parent has open for update. Keep the data in memory, or close "
                       "the file before the run.");
}

[[noreturn]] void refuseUnwatchedProgram(const std::string& path) {
  capture::failRun("ERR_RUN_UNSUPPORTED",
                   "In a clone, the function started a program that could not be kept from "
                   "changing " +
                       path +
                       ", which its parent has open for update. Start the program outside the run, "
                       "or close the file before it.");
}

[[noreturn]] void reportStall() {
  capture::failRun("ERR_RUN_STUCK",
                   "The function waits for another thread, which its clone does not have. An addon "
                   "such as sharp does that once the parent has started its threads. Load the "
                   "addon only inside the function, or call it outside the run.");
}

// JavaScript closes the socket, unless its Worker ends before it has taken it. The inode shows
// whether the number still stands for that socket.
void closeWithHandle(Napi::Value handle, int fd) {
  const auto inodeNow = [fd] {
    struct stat status {};
    return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
  };
  const auto closeIfOpen = [fd, inodeNow, inode = inodeNow()](Napi::Env, void*) {
    if (inodeNow() == inode) close(fd);
  };
  Napi::Object(handle.Env(), handle).AddFinalizer(closeIfOpen, static_cast<void*>(nullptr));
}

// One try at making a clone, for an object with the functions of CloneHooks.
class Attempt {
 public:
  Attempt(Napi::Object hooks, bool impatient)
      : env_(hooks.Env()),
        hooks_(Napi::Persistent(hooks)),
        context_(env_, "forkmark.run"),
        impatient_(impatient),
        loop_(loopOf(env_)) {}

  uv_loop_s* loop() const { return loop_; }

  void run() {
    const Napi::HandleScope scope(env_);
    try {
      fork();
    } catch (const std::exception& refusal) {
      enter("refused", {Napi::String::New(env_, refusal.what())});
    }
  }

 private:
  Napi::Function hook(const char* name) const { return hooks_.Get(name).As<Napi::Function>(); }

  // As the loop calls JavaScript: ticks and promise jobs run afterwards.
  void enter(const char* name, std::initializer_list<napi_value> arguments) {
    const Napi::HandleScope scope(env_);
    hook(name).MakeCallback(hooks_.Value(), arguments, context_);
  }

  void fork() {
    os::prepareChangeWatch();
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      os::throwErrno("socketpair");
    }
    os::Descriptor ours(ends[0]);
    os::Descriptor theirs(ends[1]);
    auto clone = capture::tryCloneRuntime({
        .keepFd = theirs.get(),
        .impatient = impatient_,
        .body = [&] { return live(theirs.get()); },
        .isFull = true,
        .prepare = [this] { return lendHeaps(); },
    });
    theirs = {};
    heaps_.clear();
    const Napi::Value handle = handleTo(env_, std::move(clone));
    if (!handle.IsNull()) closeWithHandle(handle, ours.get());
    enter("forked", {handle, Napi::Number::New(env_, handle.IsNull() ? -1 : ours.release())});
  }

  std::vector<os::Bytes> lendHeaps() {
    const auto handles = hook("prepare").Call({}).As<Napi::Array>();
    std::vector<os::Bytes> ranges;
    for (uint32_t i = 0; i < handles.Length(); i++) {
      OpenHeap& heap = heapBehind(handles.Get(i));
      heaps_.emplace_back(&heap, capture::LentHeap(heap.backend));
      for (const os::Bytes range : heaps_.back().second.ranges()) ranges.push_back(range);
    }
    return ranges;
  }

  // In the clone. Returns only if it cannot go on, with the reason.
  std::string live(int fd) {
    try {
      for (auto& [heap, lent] : heaps_) {
        lent.adopt();
        heap->owner = os::processId();
      }
      capture::openParentChannel(fd);
      os::enforceFileGuards({refuseFileChange, refuseUnwatchedProgram});
      capture::disownLoop(loop_);
      if (!hooks_.Value().Has("ownsAllThreads")) capture::watchForStall(loop_, reportStall);
      enter("start", {Napi::Number::New(env_, getpid()), Napi::Number::New(env_, fd)});
      while (true) {
        const bool hadWork = uv_loop_alive(loop_) != 0;
        capture::runUntilDry(loop_);
        enter("ranDry", {Napi::Boolean::New(env_, hadWork)});
      }
    } catch (const std::exception& trouble) {
      return trouble.what();
    }
  }

  Napi::Env env_;
  Napi::ObjectReference hooks_;
  Napi::AsyncContext context_;
  bool impatient_;
  uv_loop_s* loop_;
  std::vector<std::pair<OpenHeap*, capture::LentHeap>> heaps_;
};

void tryFullClone(const Napi::CallbackInfo& info) {
  auto attempt = std::make_shared<Attempt>(info[0].As<Napi::Object>(), info[1].As<Napi::Boolean>());
  capture::atEndOfTurn(attempt->loop(), [attempt] {
    try {
      attempt->run();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its Worker is ending
    }
  });
}

std::span<uint8_t> contentsOf(Napi::Value value) {
  auto array = value.As<Napi::Uint8Array>();
  return {array.Data(), array.ByteLength()};
}

void sendToParent(const Napi::CallbackInfo& info) {
  capture::sendToParent(contentsOf(info[0]), contentsOf(info[1]));
}

void receiveFromParent(const Napi::CallbackInfo& info) {
  capture::receiveFromParent(contentsOf(info[0]));
}

Napi::Value addressTo(Napi::Env env, const std::optional<os::SocketAddress>& address) {
  if (!address) return env.Null();
  auto object = Napi::Object::New(env);
  object["address"] = address->host;
  object["family"] = address->isIpv6 ? "IPv6" : "IPv4";
  object["port"] = address->port;
  return object;
}

Napi::Value severedDescriptor(const Napi::CallbackInfo& info) {
  const auto severed = os::severedDescriptor(info[0].As<Napi::Number>());
  if (!severed) return info.Env().Null();
  auto object = Napi::Object::New(info.Env());
  object["local"] = addressTo(info.Env(), severed->local);
  object["peer"] = addressTo(info.Env(), severed->peer);
  return object;
}

Napi::Value pendingWork(const Napi::CallbackInfo& info) {
  uv_loop_s* loop = loopOf(info.Env());
  const capture::PendingWork work = capture::pendingWork(loop);
  auto object = Napi::Object::New(info.Env());
  object["requests"] = work.requests;
  object["isClosing"] = work.isClosing;
  object["hasPeers"] = work.hasPeers;
  object["isCompiling"] = capture::isCompiling();
  object["hasMessages"] = capture::mayHaveMessages(loop, work);
  object["mayHear"] = work.mayHear;
  return object;
}

void skipTime(const Napi::CallbackInfo& info) {
  os::skipTime(static_cast<uint64_t>(info[0].ToNumber().DoubleValue() * 1e6));
}

void recoverLookUps(const Napi::CallbackInfo& info) { capture::recoverLookUps(loopOf(info.Env())); }

void reseedMathRandom(const Napi::CallbackInfo& info) {
  capture::reseedMathRandom(static_cast<napi_value>(info[0]));
}

}  // namespace

void exportRun(Napi::Object exports) {
  exportWorkers(exports);
  add<tryFullClone>(exports, "tryFullClone");
  add<sendToParent>(exports, "sendToParent");
  add<receiveFromParent>(exports, "receiveFromParent");
  add<severedDescriptor>(exports, "severedDescriptor");
  add<pendingWork>(exports, "pendingWork");
  add<skipTime>(exports, "skipTime");
  add<recoverLookUps>(exports, "recoverLookUps");
  add<reseedMathRandom>(exports, "reseedMathRandom");
}

}  // namespace forkmark::binding
