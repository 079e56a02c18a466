#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "os/memory_clone.h"
#include "os/posix_error.h"

namespace forkmark::os {
namespace {

// Silence is counted in polls, not by the clock, so that suspending both processes loses nothing.
constexpr int kPollMs = 100;
constexpr int kMostSilentMs = 5000;
constexpr size_t kMostAtOnce = size_t{1} << 30;  // macOS refuses more than INT_MAX

#ifdef SOCK_CLOEXEC
constexpr int kSocketType = SOCK_STREAM | SOCK_CLOEXEC;
#else
constexpr int kSocketType = SOCK_STREAM;
#endif

#ifdef MSG_NOSIGNAL
constexpr int kSendFlags = MSG_NOSIGNAL;
#else
constexpr int kSendFlags = 0;  // Node ignores SIGPIPE.
#endif

struct Request {
  const std::byte* address;
  size_t size;
};

// A bad address fails the call and raises no signal.
bool sendAll(int fd, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(fd, bytes.data(), std::min(bytes.size(), kMostAtOnce), kSendFlags);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes = bytes.subspan(static_cast<size_t>(sent));
  }
  return true;
}

int serve(int fd, std::span<const Bytes> ranges, std::span<Inherited> report) {
  for (size_t i = 0; i < ranges.size(); i++) {
    if (!ranges[i].empty()) report[i] = howInherited(ranges[i]);
  }
  if (!sendAll(fd, std::as_bytes(report))) return 1;
  Request request{};
  while (recv(fd, &request, sizeof request, MSG_WAITALL) == sizeof request) {
    if (!sendAll(fd, {request.address, request.size})) return 1;
  }
  return 0;
}

}  // namespace

MemoryClone::MemoryClone(std::span<const Bytes> ranges)
    : report_(ranges.size(), Inherited::kFrozen) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, kSocketType, 0, ends.data()) != 0) throwErrno("socketpair");
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  child_ = std::make_unique<Child>(ForkOptions{.keepFd = theirs.get()},
                                   [&] { return serve(theirs.get(), ranges, report_); });
}

std::vector<Inherited> MemoryClone::awaitReport() {
  receive(std::as_writable_bytes(std::span(report_)));
  return std::move(report_);
}

void MemoryClone::read(const std::byte* address, Bytes into) {
  if (!failure_.empty()) throw std::runtime_error(failure_);
  const Request request{address, into.size()};
  if (!sendAll(socket_.get(), std::as_bytes(std::span(&request, 1)))) fail(false);
  receive(into);
}

void MemoryClone::receive(Bytes into) {
  int silentMs = 0;
  while (!into.empty()) {
    const ssize_t got =
        recv(socket_.get(), into.data(), std::min(into.size(), kMostAtOnce), MSG_DONTWAIT);
    if (got > 0) {
      into = into.subspan(static_cast<size_t>(got));
      silentMs = 0;
      continue;
    }
    if (got == 0 || (errno != EAGAIN && errno != EINTR)) fail(false);
    pollfd wanted{.fd = socket_.get(), .events = POLLIN, .revents = 0};
    // Under a profiler, signals cut every poll short; each counts for about a millisecond.
    const int ready = poll(&wanted, 1, kPollMs);
    if (ready <= 0) silentMs += ready == 0 ? kPollMs : 1;
    if (silentMs >= kMostSilentMs) fail(true);
  }
}

void MemoryClone::fail(bool isSilent) {
  child_->end();
  failure_ = "the clone (process " + std::to_string(pid()) + ") " +
             (isSilent ? "stopped answering" : child_->fate());
  throw std::runtime_error(failure_);
}

}  // namespace forkmark::os
