#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <map>
#include <vector>

#include "os/child.h"
#include "os/descriptor.h"
#include "os/posix_error.h"
#include "snapshot/os/inherited_descriptors.h"

namespace forkmark::os {
namespace {

struct Severed {
  // A socket that is connected to nothing.
  int standIn = -1;
  std::map<int, std::string> names;
};

Severed& severed() {
  static Severed all;
  return all;
}

void replace(int fd, int with) {
  if (dup3(with, fd, (fcntl(fd, F_GETFD) & FD_CLOEXEC) != 0 ? O_CLOEXEC : 0) < 0)
    throwErrno("dup3");
}

std::string nameOf(int fd) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  const bool isConnected = getpeername(fd, address, &size) == 0;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if ((!isConnected && getsockname(fd, address, &size) != 0) || storage.ss_family == AF_UNIX ||
      getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return "pipe or local socket (descriptor " + std::to_string(fd) + ")";
  }
  return std::string(isConnected ? "socket to " : "socket on ") + host.data() + ":" + port.data();
}

// False for what stands for the parent's memory.
bool reopen(int fd) {
  const std::string link = "/proc/self/fd/" + std::to_string(fd);
  std::error_code ignored;
  const std::string path = std::filesystem::read_symlink(link, ignored);
  if (path.starts_with("/proc/") || path.starts_with("/memfd:")) return false;
  constexpr int kKeptFlags = O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC | O_DIRECT | O_PATH;
  const Descriptor again(open(link.c_str(), fcntl(fd, F_GETFL) & kKeptFlags));
  if (again) {
    lseek(again.get(), lseek(fd, 0, SEEK_CUR), SEEK_SET);
    replace(fd, again.get());
  } else {
    sever(fd);
  }
  return true;
}

}  // namespace

void sortInheritedDescriptors(int keepFd) {
  std::vector<int> inherited;
  child_detail::forEachDescriptor([&](int fd) { inherited.push_back(fd); });
  const Descriptor null(open("/dev/null", O_RDWR));
  severed() = {socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), {}};
  if (!null || severed().standIn < 0) throwErrno("open");
  for (const int fd : inherited) {
    struct stat status {};
    if (fd == keepFd || fd == STDOUT_FILENO || fd == STDERR_FILENO || fstat(fd, &status) != 0) {
      continue;
    }
    const mode_t mode = status.st_mode;
    const bool isDevice = S_ISCHR(mode) && isatty(fd) == 0;  // such as /dev/urandom
    if (isDevice || ((S_ISREG(mode) || S_ISDIR(mode)) && reopen(fd))) continue;
    if (S_ISSOCK(mode)) {
      sever(fd);
    } else {
      replace(fd, null.get());
    }
  }
}

void sever(int fd) {
  if (severedName(fd)) return;
  severed().names[fd] = nameOf(fd);
  replace(fd, severed().standIn);
}

// Its number may have been closed and used again.
std::optional<std::string> severedName(int fd) {
  const auto name = severed().names.find(fd);
  struct stat now {};
  struct stat standIn {};
  if (name == severed().names.end() || fstat(fd, &now) != 0 ||
      fstat(severed().standIn, &standIn) != 0 || now.st_dev != standIn.st_dev ||
      now.st_ino != standIn.st_ino) {
    return std::nullopt;
  }
  return name->second;
}

}  // namespace forkmark::os
