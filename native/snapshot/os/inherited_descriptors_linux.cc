#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <vector>

#include "os/child.h"
#include "os/descriptor.h"
#include "os/posix_error.h"
#include "snapshot/os/guarded_files.h"
#include "snapshot/os/inherited_descriptors.h"

namespace forkmark::os {
namespace {

struct Severed {
  // A socket that is connected to nothing.
  int standIn = -1;
  std::map<int, SeveredDescriptor> descriptors;
};

Severed& severed() {
  static Severed all;
  return all;
}

void replace(int fd, int with) {
  if (dup3(with, fd, (fcntl(fd, F_GETFD) & FD_CLOEXEC) != 0 ? O_CLOEXEC : 0) < 0)
    throwErrno("dup3");
}

std::optional<SocketAddress> socketAddressOf(int fd, decltype(getsockname)* get) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (get(fd, address, &size) != 0 || storage.ss_family == AF_UNIX ||
      getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return std::nullopt;
  }
  return SocketAddress{host.data(), std::stoi(port.data()), storage.ss_family == AF_INET6};
}

std::string linkTo(int fd) { return "/proc/self/fd/" + std::to_string(fd); }

struct InheritedFile {
  int fd;
  struct stat status;
  std::filesystem::path path;
};

// An empty file that the parent has locked claims its folder for a database, such as LevelDB,
// whose other files only look like logs.
bool locksItsFolder(const InheritedFile& file) {
  struct flock lock {};
  lock.l_type = F_RDLCK;
  return file.status.st_size == 0 && fcntl(file.fd, F_GETLK, &lock) == 0 && lock.l_type == F_WRLCK;
}

bool isLog(const InheritedFile& file, int flags) {
  if ((flags & O_APPEND) != 0) return true;
  return (flags & O_ACCMODE) == O_WRONLY && lseek(file.fd, 0, SEEK_CUR) >= file.status.st_size;
}

void reopen(int fd, int flags) {
  constexpr int kKeptFlags = O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC | O_DIRECT | O_PATH;
  const Descriptor again(open(linkTo(fd).c_str(), flags & kKeptFlags));
  if (!again) return sever(fd);
  lseek(again.get(), lseek(fd, 0, SEEK_CUR), SEEK_SET);
  replace(fd, again.get());
}

void sortFiles(const std::vector<InheritedFile>& files) {
  std::set<std::filesystem::path> lockedFolders;
  for (const InheritedFile& file : files) {
    if (locksItsFolder(file)) lockedFolders.insert(file.path.parent_path());
  }
  for (const InheritedFile& file : files) {
    const int flags = fcntl(file.fd, F_GETFL);
    const bool writes = (flags & O_ACCMODE) != O_RDONLY;
    if (writes && (!isLog(file, flags) || lockedFolders.contains(file.path.parent_path()))) {
      guardFile(file.status, file.path);
      reopen(file.fd, flags & ~O_ACCMODE);
    } else if (!writes || (flags & O_APPEND) != 0) {
      reopen(file.fd, flags);
    }
    // Any other log keeps the parent's offset, or each would write over the other's lines.
  }
}

}  // namespace

void sortInheritedDescriptors(int keepFd) {
  std::vector<int> inherited;
  child_detail::forEachDescriptor([&](int fd) { inherited.push_back(fd); });
  const Descriptor null(open("/dev/null", O_RDWR));
  // A clone of a clone keeps the stand-in, and so knows what its parent's severed descriptors were.
  if (severed().standIn < 0) {
    severed().standIn = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  }
  if (!null || severed().standIn < 0) throwErrno("open");
  std::vector<InheritedFile> files;
  for (const int fd : inherited) {
    struct stat status {};
    if (fd == severed().standIn) continue;
    if (fd == keepFd || fd == STDOUT_FILENO || fd == STDERR_FILENO || fstat(fd, &status) != 0) {
      continue;
    }
    const mode_t mode = status.st_mode;
    if (S_ISCHR(mode) && isatty(fd) == 0) continue;  // A device, such as /dev/urandom.
    std::error_code ignored;
    const std::string path = std::filesystem::read_symlink(linkTo(fd), ignored);
    const bool isParentsMemory = path.starts_with("/proc/") || path.starts_with("/memfd:");
    if ((S_ISREG(mode) || S_ISDIR(mode)) && !isParentsMemory) {
      files.push_back({fd, status, path});
    } else if (S_ISSOCK(mode)) {
      sever(fd);
    } else {
      replace(fd, null.get());
    }
  }
  sortFiles(files);
}

void sever(int fd) {
  if (severedDescriptor(fd)) return;
  severed().descriptors[fd] = {socketAddressOf(fd, getsockname), socketAddressOf(fd, getpeername)};
  replace(fd, severed().standIn);
}

// Its number may have been closed and used again.
std::optional<SeveredDescriptor> severedDescriptor(int fd) {
  const auto found = severed().descriptors.find(fd);
  struct stat now {};
  struct stat standIn {};
  if (found == severed().descriptors.end() || fstat(fd, &now) != 0 ||
      fstat(severed().standIn, &standIn) != 0 || now.st_dev != standIn.st_dev ||
      now.st_ino != standIn.st_ino) {
    return std::nullopt;
  }
  return found->second;
}

}  // namespace forkmark::os
