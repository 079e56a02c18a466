// Starting other programs. src/native/program.ts describes these functions.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <uv.h>

#include <atomic>
#include <csignal>
#include <string>
#include <vector>

#include "binding/exports.h"

namespace forkmark::binding {
namespace {

// A list of C strings that ends in a null pointer, as exec takes it.
class ExecList {
 public:
  explicit ExecList(Napi::Value given) {
    const auto array = given.As<Napi::Array>();
    for (uint32_t i = 0; i < array.Length(); i++) texts_.push_back(array.Get(i).ToString());
    for (std::string& text : texts_) pointers_.push_back(text.data());
    pointers_.push_back(nullptr);
  }
  char* const* get() const { return pointers_.data(); }

 private:
  std::vector<std::string> texts_;
  std::vector<char*> pointers_;
};

Napi::Value execProgram(const Napi::CallbackInfo& info) {
  const ExecList command(info[0]);
  const ExecList environment(info[1]);
  const auto kept = info[2].As<Napi::Array>();
  for (uint32_t i = 0; i < kept.Length(); i++) fcntl(kept.Get(i).As<Napi::Number>(), F_SETFD, 0);
  // Node has made these streams non-blocking and ignores these signals. Both would outlast exec.
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO})
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK);
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_DFL);
  execvpe(command.get()[0], command.get(), environment.get());
  return Napi::Number::New(info.Env(), errno);
}

Napi::Value gainsPrivilege(const Napi::CallbackInfo& info) {
  const std::string path = info[0].As<Napi::String>();
  struct stat file {};
  const bool setsId = stat(path.c_str(), &file) == 0 && (file.st_mode & (S_ISUID | S_ISGID)) != 0;
  return Napi::Boolean::New(
      info.Env(), setsId || getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

// Node gives every child this one callback.
std::atomic<uv_exit_cb> nodesExitCallback;

void reportExitAsShell(uv_process_t* child, int64_t status, int number) {
  // Node's names end with the standard signals.
  const bool isNameless = number > SIGSYS;
  nodesExitCallback.load()(child, isNameless ? 128 + number : status, isNameless ? 0 : number);
}

void reportNamelessSignals(const Napi::CallbackInfo& info) {
  int pid = info[0].As<Napi::Number>();
  uv_loop_t* loop = nullptr;
  napi_get_uv_event_loop(info.Env(), &loop);
  const auto visit = [](uv_handle_t* handle, void* wanted) {
    auto* child = reinterpret_cast<uv_process_t*>(handle);
    if (handle->type != UV_PROCESS || child->pid != *static_cast<int*>(wanted) ||
        child->exit_cb == reportExitAsShell) {
      return;
    }
    nodesExitCallback = child->exit_cb;
    child->exit_cb = reportExitAsShell;
  };
  uv_walk(loop, visit, &pid);
}

}  // namespace

void exportProgram(Napi::Object exports) {
  add<execProgram>(exports, "execProgram");
  add<gainsPrivilege>(exports, "gainsPrivilege");
  add<reportNamelessSignals>(exports, "reportNamelessSignals");
}

}  // namespace forkmark::binding
