// The replacements make system calls themselves, since this library's imports are redirected too.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <map>
#include <vector>

#include "os/descriptor.h"
#include "os/imports.h"
#include "os/posix_error.h"
#include "os/proc_files.h"
#include "snapshot/os/change_watch.h"
#include "snapshot/os/guarded_files.h"

namespace forkmark::os {
namespace {

struct GuardedFile {
  std::string path;
  // The clone has a private mapping of it, as of the index that SQLite keeps beside its log.
  bool isMapped = false;
  // A clone of a clone inherits its parent's watch, which knows only the files of its own time.
  bool isWatched = false;
};

// By device and inode.
using GuardedFiles = std::map<std::pair<dev_t, ino_t>, GuardedFile>;

// The maps do not change once the clone has a second thread.
struct FileGuards {
  GuardedFiles files;
  // Every folder above a file stands for that file, since renaming it would move the file too.
  GuardedFiles folders;
  FileRefusals refusals{};
};

FileGuards& fileGuards() {
  static FileGuards all;
  return all;
}

// Takes what fstatat() takes, and leaves errno alone.
GuardedFile* guardedAt(int folder, const char* path, int flags,
                       GuardedFiles& files = fileGuards().files) {
  const int error = errno;
  struct stat status {};
  const bool exists = fstatat(folder, path, &status, flags) == 0;
  errno = error;
  const auto found = exists ? files.find({status.st_dev, status.st_ino}) : files.end();
  return found == files.end() ? nullptr : &found->second;
}

GuardedFile* guardedBehind(int fd) { return guardedAt(fd, "", AT_EMPTY_PATH); }

void refuseIfGuarded(const GuardedFile* file) {
  if (file != nullptr) fileGuards().refusals.change(file->path);
}

// For a call that fails on a read-only descriptor. Arguments that it does not take are ignored.
template <long kCall>
long guardedWrite(int fd, long second, long third, long fourth) {
  const long result = syscall(kCall, fd, second, third, fourth, 0);
  if (result < 0) refuseIfGuarded(guardedBehind(fd));
  return result;
}

// A write lock announces a write, and is refused before a journal can be left behind. A lock on a
// private mapping protects nothing, and SQLite's readers take one.
long guardedFcntl(int fd, int command, void* argument) {
  const long result = syscall(SYS_fcntl, fd, command, argument);
  const bool isLock = command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
                      command == F_OFD_SETLKW;
  const GuardedFile* file = result < 0 && errno == EBADF && isLock ? guardedBehind(fd) : nullptr;
  if (file != nullptr && file->isMapped) return 0;
  refuseIfGuarded(file);
  return result;
}

// dup2 gives a child its output. Writes to a guarded file would fail there without naming it.
long guardedDup2(int from, int to) {
  if (to == STDOUT_FILENO || to == STDERR_FILENO) refuseIfGuarded(guardedBehind(from));
  if (from == to) return syscall(SYS_fcntl, from, F_GETFD) < 0 ? -1 : to;
  return syscall(SYS_dup3, from, to, 0);
}

// A second connection to a database may only want to read.
long guardedOpenAt(int folder, const char* path, int flags, mode_t mode) {
  const bool mayChange = (flags & (O_ACCMODE | O_TRUNC)) != O_RDONLY && (flags & O_EXCL) == 0;
  if (const GuardedFile* file = mayChange ? guardedAt(folder, path, 0) : nullptr) {
    if ((flags & (O_ACCMODE | O_TRUNC)) != O_RDWR) refuseIfGuarded(file);
    flags &= ~O_ACCMODE;
  }
  return syscall(SYS_openat, folder, path, flags, mode);
}

long guardedOpen(const char* path, int flags, mode_t mode) {
  return guardedOpenAt(AT_FDCWD, path, flags, mode);
}

long guardedTruncate(const char* path, off_t length) {
  refuseIfGuarded(guardedAt(AT_FDCWD, path, 0));
  return syscall(SYS_truncate, path, length);
}

long guardedUnlinkAt(int folder, const char* path, int flags) {
  refuseIfGuarded(guardedAt(folder, path, AT_SYMLINK_NOFOLLOW));
  return syscall(SYS_unlinkat, folder, path, flags);
}

long guardedUnlink(const char* path) { return guardedUnlinkAt(AT_FDCWD, path, 0); }

long guardedRemove(const char* path) {
  const long result = guardedUnlink(path);
  return result < 0 && errno == EISDIR ? rmdir(path) : result;
}

const GuardedFile* guardedMovedBy(int folder, const char* path) {
  const GuardedFile* file = guardedAt(folder, path, AT_SYMLINK_NOFOLLOW);
  return file != nullptr ? file
                         : guardedAt(folder, path, AT_SYMLINK_NOFOLLOW, fileGuards().folders);
}

long guardedRenameAt(int fromFolder, const char* from, int toFolder, const char* to) {
  refuseIfGuarded(guardedMovedBy(fromFolder, from));
  refuseIfGuarded(guardedAt(toFolder, to, AT_SYMLINK_NOFOLLOW));
  return syscall(SYS_renameat, fromFolder, from, toFolder, to);
}

long guardedRename(const char* from, const char* to) {
  return guardedRenameAt(AT_FDCWD, from, AT_FDCWD, to);
}

std::optional<Objection> inspectChange(const FileChange& change) {
  const auto& [files, folders, refusals] = fileGuards();
  if (change.path == nullptr) {
    return Objection{refusals.unwatchedProgram, &files.begin()->second.path};
  }
  const int flags = change.kind == FileChange::kDelete ? AT_SYMLINK_NOFOLLOW : 0;
  const GuardedFile* file = change.kind == FileChange::kRename
                                ? guardedMovedBy(AT_FDCWD, change.path)
                                : guardedAt(AT_FDCWD, change.path, flags);
  if (file == nullptr) return std::nullopt;
  return Objection{refusals.change, &file->path};
}

const GuardedFile* unwatchedFile() {
  for (const auto& [inode, file] : fileGuards().files) {
    if (!file.isWatched) return &file;
  }
  return nullptr;
}

void refuseProgram() { fileGuards().refusals.unwatchedProgram(unwatchedFile()->path); }

void guardAgainstPrograms() {
  if (unwatchedFile() == nullptr) return;
  if (watchFileChanges(inspectChange)) {
    for (auto& [inode, file] : fileGuards().files) file.isWatched = true;
    return;
  }
  std::vector<Redirection> starts;
  for (const char* name : {"execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe",
                           "posix_spawn", "posix_spawnp", "popen", "system"}) {
    starts.emplace_back(name, refuseProgram);
  }
  redirectImports(starts);
}

// A file that has been deleted cannot be mapped again, so a store to it crashes the clone.
void makePrivate(const SharedFileMapping& mapping) {
  const Bytes range = mapping.range;
  const Descriptor file(open(mapping.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) {
    if (mprotect(range.data(), range.size(), PROT_READ) != 0) throwErrno("mprotect");
    return;
  }
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  if (mmap(range.data(), range.size(), PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file.get(), mapping.offset) == MAP_FAILED) {
    throwErrno(mapping.path.c_str());
  }
  guardFile(status, mapping.path);
  guardedBehind(file.get())->isMapped = true;
}

}  // namespace

void guardFile(const struct stat& status, const std::string& path) {
  fileGuards().files[{status.st_dev, status.st_ino}].path = path;
  for (std::filesystem::path folder = path; folder.has_relative_path();) {
    folder = folder.parent_path();
    struct stat above {};
    if (stat(folder.c_str(), &above) == 0) {
      fileGuards().folders[{above.st_dev, above.st_ino}].path = path;
    }
  }
}

void enforceFileGuards(FileRefusals refusals) {
  fileGuards().refusals = refusals;
  for (const SharedFileMapping& mapping : writableSharedFileMappings()) makePrivate(mapping);
  if (fileGuards().files.empty()) return;
  redirectImports({
      {"write", guardedWrite<SYS_write>},
      {"writev", guardedWrite<SYS_writev>},
      {"pwrite", guardedWrite<SYS_pwrite64>},
      {"pwrite64", guardedWrite<SYS_pwrite64>},
      {"pwritev", guardedWrite<SYS_pwritev>},
      {"pwritev64", guardedWrite<SYS_pwritev>},
      {"ftruncate", guardedWrite<SYS_ftruncate>},
      {"ftruncate64", guardedWrite<SYS_ftruncate>},
      {"fcntl", guardedFcntl},
      {"fcntl64", guardedFcntl},
      {"dup2", guardedDup2},
      {"open", guardedOpen},
      {"open64", guardedOpen},
      {"openat", guardedOpenAt},
      {"openat64", guardedOpenAt},
      {"truncate", guardedTruncate},
      {"truncate64", guardedTruncate},
      {"unlink", guardedUnlink},
      {"unlinkat", guardedUnlinkAt},
      {"remove", guardedRemove},
      {"rename", guardedRename},
      {"renameat", guardedRenameAt},
  });
  guardAgainstPrograms();
}

}  // namespace forkmark::os
