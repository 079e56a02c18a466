// snapshot.run(). src/native/run.ts describes these functions.
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "binding/exports.h"
#include "binding/open_heap.h"
#include "binding/runtime_clone.h"
#include "os/descriptor.h"
#include "os/posix_error.h"
#include "snapshot/cloned_loop.h"
#include "snapshot/lent_heap.h"
#include "snapshot/os/inherited_descriptors.h"

namespace forkmark::binding {
namespace {

// One try at making a clone, for an object with the functions of CloneHooks.
class Attempt {
 public:
  Attempt(Napi::Object hooks, bool impatient)
      : env_(hooks.Env()),
        hooks_(Napi::Persistent(hooks)),
        context_(env_, "forkmark.run"),
        impatient_(impatient) {
    napi_get_uv_event_loop(env_, &loop_);
  }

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
    const int fd = clone ? ours.release() : -1;
    enter("forked", {handleTo(env_, std::move(clone)), Napi::Number::New(env_, fd)});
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
      capture::disownLoop(loop_);
      enter("start", {Napi::Number::New(env_, fd), Napi::Number::New(env_, getpid())});
      while (true) {
        capture::runUntilDry(loop_);
        enter("ranDry", {});
      }
    } catch (const std::exception& trouble) {
      return trouble.what();
    }
  }

  Napi::Env env_;
  Napi::ObjectReference hooks_;
  Napi::AsyncContext context_;
  bool impatient_;
  uv_loop_s* loop_ = nullptr;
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

void tellParent(const Napi::CallbackInfo& info) {
  const int fd = info[0].As<Napi::Number>();
  for (size_t i = 1; i < info.Length(); i++) {
    const auto part = info[i].As<Napi::Uint8Array>();
    for (std::span rest(part.Data(), part.ByteLength()); !rest.empty();) {
      const ssize_t sent = send(fd, rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) _exit(1);
      if (sent > 0) rest = rest.subspan(static_cast<size_t>(sent));
    }
  }
  for (char answer = 0;;) {
    const ssize_t got = recv(fd, &answer, 1, 0);
    if (got == 1) return;
    if (got == 0 || errno != EINTR) _exit(1);
  }
}

Napi::Value severedName(const Napi::CallbackInfo& info) {
  const auto name = os::severedName(info[0].As<Napi::Number>());
  return name ? Napi::String::New(info.Env(), *name) : info.Env().Null();
}

}  // namespace

void exportRun(Napi::Object exports) {
  add<tryFullClone>(exports, "tryFullClone");
  add<tellParent>(exports, "tellParent");
  add<severedName>(exports, "severedName");
}

}  // namespace forkmark::binding
