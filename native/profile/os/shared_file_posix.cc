#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "profile/os/shared_file.h"

namespace forkmark::os {
namespace {

// Record locks end with their process and are not inherited by a clone.
constexpr off_t kTurnByte = 0;
constexpr off_t kPresenceByte = 1;

[[noreturn]] void fail(int code = errno) { throw std::system_error(code, std::generic_category()); }

bool lockByte(int fd, int command, short type, off_t byte) {
  struct flock range {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = byte;
  range.l_len = 1;
  while (fcntl(fd, command, &range) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

class Turn {
 public:
  explicit Turn(int fd) : fd_(fd) { lockByte(fd_, F_SETLKW, F_WRLCK, kTurnByte); }
  ~Turn() { lockByte(fd_, F_SETLK, F_UNLCK, kTurnByte); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  int fd_;
};

bool writeAt(int fd, off_t offset, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = pwrite(fd, text.data(), text.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return false;
    offset += written;
    text.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

bool joinOrReplace(int fd, std::string_view initial) {
  const Turn turn(fd);
  // Where the file system has no locks, every process finds itself alone.
  const bool alone =
      lockByte(fd, F_SETLK, F_WRLCK, kPresenceByte) || (errno != EAGAIN && errno != EACCES);
  lockByte(fd, F_SETLK, F_RDLCK, kPresenceByte);
  return !alone || (ftruncate(fd, 0) == 0 && writeAt(fd, 0, initial));
}

}  // namespace

SharedFile::SharedFile(const std::string& path, std::string_view initial)
    : handle_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  const int fd = static_cast<int>(handle_);
  if (fd < 0) fail();
  if (joinOrReplace(fd, initial)) return;
  const int code = errno;
  close(fd);
  fail(code);
}

SharedFile::~SharedFile() { close(static_cast<int>(handle_)); }

uint64_t SharedFile::insertBefore(std::string_view tail, std::string_view text) {
  const int fd = static_cast<int>(handle_);
  const Turn turn(fd);
  struct stat status {};
  if (fstat(fd, &status) != 0) fail();
  const off_t offset = status.st_size - static_cast<off_t>(tail.size());
  if (writeAt(fd, offset, std::string(text).append(tail))) {
    return static_cast<uint64_t>(status.st_size) + text.size();
  }
  const int code = errno;
  if (ftruncate(fd, status.st_size) == 0) writeAt(fd, offset, tail);
  fail(code);
}

}  // namespace forkmark::os
