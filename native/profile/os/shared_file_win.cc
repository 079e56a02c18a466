#include <algorithm>

#include "os/windows_api.h"
#include "profile/os/shared_file.h"

namespace forkmark::os {
namespace {

// Windows enforces its locks on readers too, so these bytes lie far beyond any content.
constexpr uint64_t kTurnByte = uint64_t{1} << 62;
constexpr uint64_t kPresenceByte = kTurnByte + 1;

OVERLAPPED at(uint64_t offset) {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return position;
}

bool lockByte(HANDLE file, DWORD flags, uint64_t byte) {
  OVERLAPPED position = at(byte);
  return LockFileEx(file, flags, 0, 1, 0, &position);
}

void unlockByte(HANDLE file, uint64_t byte) {
  OVERLAPPED position = at(byte);
  UnlockFileEx(file, 0, 1, 0, &position);
}

class Turn {
 public:
  explicit Turn(HANDLE file) : file_(file) { lockByte(file_, LOCKFILE_EXCLUSIVE_LOCK, kTurnByte); }
  ~Turn() { unlockByte(file_, kTurnByte); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  HANDLE file_;
};

bool writeAt(HANDLE file, uint64_t offset, std::string_view text) {
  while (!text.empty()) {
    OVERLAPPED position = at(offset);
    const auto size = static_cast<DWORD>(std::min<size_t>(text.size(), 1U << 30));
    DWORD written = 0;
    if (!WriteFile(file, text.data(), size, &written, &position)) return false;
    offset += written;
    text.remove_prefix(written);
  }
  return true;
}

bool resize(HANDLE file, LARGE_INTEGER size) {
  return SetFilePointerEx(file, size, nullptr, FILE_BEGIN) && SetEndOfFile(file);
}

HANDLE openShared(const std::string& utf8) {
  std::wstring path(utf8.size() + 1, L'\0');
  MultiByteToWideChar(CP_UTF8, 0, utf8.c_str(), -1, path.data(), static_cast<int>(path.size()));
  const DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  const HANDLE file = CreateFileW(path.c_str(), GENERIC_READ | GENERIC_WRITE, sharing, nullptr,
                                  OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE) throwWindowsError("CreateFile");
  return file;
}

void joinOrReplace(HANDLE file, std::string_view initial) {
  const Turn turn(file);
  const bool locked =
      lockByte(file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, kPresenceByte);
  // Where the file system has no locks, every process finds itself alone.
  const bool alone = locked || GetLastError() != ERROR_LOCK_VIOLATION;
  if (locked) unlockByte(file, kPresenceByte);
  lockByte(file, LOCKFILE_FAIL_IMMEDIATELY, kPresenceByte);
  if (alone && !(resize(file, {}) && writeAt(file, 0, initial))) throwWindowsError("WriteFile");
}

}  // namespace

SharedFile::SharedFile(const std::string& path, std::string_view initial) {
  OwnedHandle file(openShared(path));
  joinOrReplace(file.get(), initial);
  handle_ = reinterpret_cast<intptr_t>(file.release());
}

SharedFile::~SharedFile() { CloseHandle(reinterpret_cast<HANDLE>(handle_)); }

uint64_t SharedFile::insertBefore(std::string_view tail, std::string_view text) {
  const auto file = reinterpret_cast<HANDLE>(handle_);
  const Turn turn(file);
  LARGE_INTEGER size{};
  if (!GetFileSizeEx(file, &size)) throwWindowsError("GetFileSizeEx");
  const uint64_t offset = static_cast<uint64_t>(size.QuadPart) - tail.size();
  if (writeAt(file, offset, std::string(text).append(tail))) {
    return static_cast<uint64_t>(size.QuadPart) + text.size();
  }
  const DWORD code = GetLastError();
  if (resize(file, size)) writeAt(file, offset, tail);
  throwWindowsError("WriteFile", code);
}

}  // namespace forkmark::os
