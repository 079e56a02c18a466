#include <sys/socket.h>

#include <cerrno>
#include <mutex>

#include "snapshot/os/descendants.h"
#include "snapshot/parent_channel.h"

namespace forkmark::capture {
namespace {

int parentSocket = -1;
std::mutex sendingToParent;

void sendWhole(std::span<const std::byte> rest) {
  while (!rest.empty()) {
    const ssize_t sent = send(parentSocket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) os::Descendants::endWithClone();
    if (sent > 0) rest = rest.subspan(static_cast<size_t>(sent));
  }
}

}  // namespace

void openParentChannel(int fd) { parentSocket = fd; }

void sendToParent(std::span<const uint8_t> header, std::span<const uint8_t> body) {
  const std::lock_guard guard(sendingToParent);
  sendWhole(std::as_bytes(header));
  sendWhole(std::as_bytes(body));
}

void receiveFromParent(std::span<uint8_t> answer) {
  while (!answer.empty()) {
    const ssize_t got = recv(parentSocket, answer.data(), answer.size(), 0);
    if (got == 0 || (got < 0 && errno != EINTR)) os::Descendants::endWithClone();
    if (got > 0) answer = answer.subspan(static_cast<size_t>(got));
  }
}

void failRun(const char* code, const std::string& message) {
  const std::string text = std::string(code) + " " + message;
  const double header = -static_cast<double>(text.size());
  sendingToParent.lock();
  sendWhole(std::as_bytes(std::span(&header, 1)));
  sendWhole(std::as_bytes(std::span(text)));
  os::Descendants::endWithClone();
}

}  // namespace forkmark::capture
