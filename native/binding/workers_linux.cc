// `forkmark test`. src/native/workers.ts describes these functions.
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <span>
#include <stdexcept>
#include <vector>

#include "binding/exports.h"
#include "binding/runtime_clone.h"
#include "os/posix_error.h"
#include "snapshot/quick_exit.h"

namespace forkmark::binding {
namespace {

constexpr size_t kMostDescriptors = 8;

// One byte of data, which carries the descriptors.
class DescriptorMessage {
 public:
  DescriptorMessage() {
    header_.msg_iov = &data_;
    header_.msg_iovlen = 1;
    header_.msg_control = control_.data();
    header_.msg_controllen = control_.size();
  }

  // Calls `transfer` until it neither is interrupted nor would block.
  template <class Transfer>
  ssize_t move(int socket, short readiness, Transfer transfer) {
    while (true) {
      const ssize_t moved = transfer(&header_);
      if (moved >= 0 || (errno != EINTR && errno != EAGAIN)) return moved;
      pollfd ready{.fd = socket, .events = readiness, .revents = 0};
      poll(&ready, 1, -1);
    }
  }

  void put(std::span<const int> descriptors) {
    cmsghdr* part = CMSG_FIRSTHDR(&header_);
    part->cmsg_level = SOL_SOCKET;
    part->cmsg_type = SCM_RIGHTS;
    part->cmsg_len = CMSG_LEN(descriptors.size_bytes());
    std::memcpy(CMSG_DATA(part), descriptors.data(), descriptors.size_bytes());
    header_.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
  }

  std::vector<int> take() {
    const cmsghdr* part = CMSG_FIRSTHDR(&header_);
    if (part == nullptr || (header_.msg_flags & MSG_CTRUNC) != 0) {
      throw std::runtime_error("a worker's descriptors did not arrive");
    }
    std::vector<int> descriptors((part->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(descriptors.data(), CMSG_DATA(part), descriptors.size() * sizeof(int));
    return descriptors;
  }

 private:
  char byte_ = 0;
  iovec data_{.iov_base = &byte_, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMostDescriptors * sizeof(int))> control_{};
  msghdr header_{};
};

std::vector<int> descriptorsIn(Napi::Value value) {
  const auto array = value.As<Napi::Array>();
  if (array.Length() > kMostDescriptors) throw std::runtime_error("too many descriptors");
  std::vector<int> descriptors(array.Length());
  for (uint32_t i = 0; i < array.Length(); i++) descriptors[i] = array.Get(i).As<Napi::Number>();
  return descriptors;
}

Napi::Value descriptorArray(Napi::Env env, std::span<const int> descriptors) {
  auto array = Napi::Array::New(env);
  for (const int fd : descriptors) array[array.Length()] = fd;
  return array;
}

Napi::Value openSocketPair(const Napi::CallbackInfo& info) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    os::throwErrno("socketpair");
  }
  return descriptorArray(info.Env(), ends);
}

void sendDescriptors(const Napi::CallbackInfo& info) {
  const int socket = info[0].As<Napi::Number>();
  DescriptorMessage message;
  message.put(descriptorsIn(info[1]));
  const auto send = [socket](msghdr* header) { return sendmsg(socket, header, MSG_NOSIGNAL); };
  if (socket >= 0 && message.move(socket, POLLOUT, send) < 0 && errno != EPIPE &&
      errno != ECONNRESET) {
    os::throwErrno("sendmsg");
  }
}

Napi::Value receiveDescriptors(const Napi::CallbackInfo& info) {
  const int socket = info[0].As<Napi::Number>();
  DescriptorMessage message;
  const auto take = [socket](msghdr* header) { return recvmsg(socket, header, MSG_CMSG_CLOEXEC); };
  if (message.move(socket, POLLIN, take) < 0) os::throwErrno("recvmsg");
  return descriptorArray(info.Env(), message.take());
}

// Node keeps all but the standard three from its own children.
void adoptDescriptors(const Napi::CallbackInfo& info) {
  int number = 0;
  for (const int fd : descriptorsIn(info[0])) {
    if (dup3(fd, number, number > STDERR_FILENO ? O_CLOEXEC : 0) < 0) os::throwErrno("dup3");
    close(fd);
    number++;
  }
}

Napi::Value peekEnding(const Napi::CallbackInfo& info) {
  siginfo_t child{};
  const auto pid = static_cast<id_t>(info[0].As<Napi::Number>().Int32Value());
  if (waitid(P_PID, pid, &child, WEXITED | WNOHANG | WNOWAIT) != 0) os::throwErrno("waitid");
  if (child.si_pid == 0) return info.Env().Null();
  const bool exited = child.si_code == CLD_EXITED;
  auto ending = Napi::Object::New(info.Env());
  ending["status"] = exited ? child.si_status : 0;
  ending["signal"] = exited ? 0 : child.si_status;
  return ending;
}

void skipTeardownAtExit(const Napi::CallbackInfo& /*info*/) { capture::skipTeardownAtExit(); }

}  // namespace

void exportWorkers(Napi::Object exports) {
  add<openSocketPair>(exports, "openSocketPair");
  add<sendDescriptors>(exports, "sendDescriptors");
  add<receiveDescriptors>(exports, "receiveDescriptors");
  add<adoptDescriptors>(exports, "adoptDescriptors");
  add<peekEnding>(exports, "peekEnding");
  add<skipTeardownAtExit>(exports, "skipTeardownAtExit");
}

}  // namespace forkmark::binding
