#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include "os/posix_error.h"
#include "snapshot/os/memory_clone.h"

namespace forkmark::os {
namespace {

// Silence is counted in polls, not by the clock, so that suspending both processes loses nothing.
constexpr int kPollMs = 100;
constexpr int kMostSilentMs = 5000;
// Together they stay in the cache, and one takes much longer to fill than to ask for.
constexpr size_t kSlots = 4;
constexpr size_t kSlotBytes = size_t{512} << 10;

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

// What to put in one slot, end to end. All that are in flight fit in the smallest socket buffer.
using Request = std::array<Bytes, 64>;

Bytes slotOf(const Mapping& slots, size_t request) {
  return slots.bytes().subspan(request % kSlots * kSlotBytes, kSlotBytes);
}

// Takes a slot's worth from `ranges`, of whose first `doneBytes` have been taken already.
Request nextRequest(std::span<const Bytes>& ranges, size_t& doneBytes) {
  Request request{};
  size_t roomBytes = kSlotBytes;
  for (Bytes& piece : request) {
    if (ranges.empty() || roomBytes < pageBytes()) break;
    piece = ranges.front().subspan(doneBytes);
    if (piece.size() > roomBytes) {
      piece = piece.first(roomBytes - reinterpret_cast<uintptr_t>(&piece[roomBytes]) % pageBytes());
      doneBytes += piece.size();
    } else {
      ranges = ranges.subspan(1);
      doneBytes = 0;
    }
    roomBytes -= piece.size();
  }
  return request;
}

bool sendAll(int fd, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(fd, bytes.data(), bytes.size(), kSendFlags);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes = bytes.subspan(static_cast<size_t>(sent));
  }
  return true;
}

int serve(int fd, const Mapping& slots, std::span<const Bytes> ranges,
          std::span<Inherited> report) {
  for (size_t i = 0; i < ranges.size(); i++) {
    if (!ranges[i].empty()) report[i] = howInherited(ranges[i]);
  }
  if (!sendAll(fd, std::as_bytes(report))) return 1;
  Request request{};
  for (size_t n = 0; recv(fd, &request, sizeof request, MSG_WAITALL) == sizeof request; n++) {
    std::byte* to = slotOf(slots, n).data();
    for (const Bytes piece : request) {
      if (!piece.empty()) std::memcpy(to, piece.data(), piece.size());
      to += piece.size();
    }
    const std::byte done{};
    if (!sendAll(fd, {&done, 1})) return 1;
  }
  return 0;
}

}  // namespace

MemoryClone::MemoryClone(std::span<const Bytes> ranges)
    : report_(ranges.size(), Inherited::kFrozen),
      slots_(kSlots * kSlotBytes, 0, Sharing::kWithClones) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, kSocketType, 0, ends.data()) != 0) throwErrno("socketpair");
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  child_ = std::make_unique<Child>(ForkOptions{.keepFd = theirs.get()},
                                   [&] { return serve(theirs.get(), slots_, ranges, report_); });
  setInherited(slots_.bytes(), false);
}

std::vector<Inherited> MemoryClone::awaitReport() {
  receive(std::as_writable_bytes(std::span(report_)));
  return std::move(report_);
}

void MemoryClone::visit(std::span<const Bytes> ranges, const Visit& visit) {
  if (!failure_.empty()) throw std::runtime_error(failure_);
  while (answered_ < asked_) awaitSlot();  // Left by a visitor that threw.
  std::array<Request, kSlots> requests;
  size_t doneBytes = 0;
  while (!ranges.empty() || answered_ < asked_) {
    for (; !ranges.empty() && asked_ < answered_ + kSlots; asked_++) {
      const Request& request = requests[asked_ % kSlots] = nextRequest(ranges, doneBytes);
      if (!sendAll(socket_.get(), std::as_bytes(std::span(request)))) fail(false);
    }
    const size_t number = answered_;
    awaitSlot();
    const std::byte* held = slotOf(slots_, number).data();
    for (const Bytes piece : requests[number % kSlots]) {
      if (!piece.empty()) visit(piece.data(), {held, piece.size()});
      held += piece.size();
    }
  }
}

void MemoryClone::awaitSlot() {
  std::byte done{};
  receive({&done, 1});
  answered_++;
}

void MemoryClone::receive(Bytes into) {
  int silentMs = 0;
  while (!into.empty()) {
    const ssize_t got = recv(socket_.get(), into.data(), into.size(), MSG_DONTWAIT);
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
