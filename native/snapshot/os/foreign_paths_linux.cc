#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstdio>

#include "snapshot/os/foreign_paths.h"

namespace forkmark::os {
namespace {

// The kernel's own limit, past which the call fails.
constexpr int kMostLinks = 40;

// The names that are yet to be walked. They lie at the buffer's end, so that a link's target can go
// before them.
class Names {
 public:
  bool isEmpty() const { return start_ == text_.size(); }

  bool prepend(std::string_view path) {
    if (path.size() >= start_) return false;
    text_[--start_] = '/';
    start_ -= path.size();
    path.copy(&text_[start_], path.size());
    return true;
  }

  // The name is valid until the next `prepend`.
  std::string_view take() {
    const std::string_view rest(&text_[start_], text_.size() - start_);
    const std::string_view name = rest.substr(0, rest.find('/'));
    start_ += name.size() + 1;
    return name;
  }

 private:
  std::array<char, size_t{4} * PATH_MAX> text_;
  size_t start_ = text_.size();
};

bool isInProc(PathBuffer path, size_t folderLength) {
  path[folderLength] = 0;
  struct statfs status {};
  return statfs(path.data(), &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

}  // namespace

PathWalk pathAsSeenBy(int pid, int folder, std::string_view path, bool followsLast,
                      PathBuffer& found) {
  const auto startAtRoot = [&] { return snprintf(found.data(), PATH_MAX, "/proc/%d/root", pid); };
  size_t length = folder == AT_FDCWD
                      ? snprintf(found.data(), PATH_MAX, "/proc/%d/cwd", pid)
                      : snprintf(found.data(), PATH_MAX, "/proc/%d/fd/%d", pid, folder);
  if (path.starts_with('/')) length = startAtRoot();
  Names rest;
  rest.prepend(path);
  for (int links = 0; !rest.isEmpty();) {
    const std::string_view name = rest.take();
    if (name.empty() || name == ".") continue;
    if (length + 1 + name.size() >= found.size()) return PathWalk::kTooLong;
    const size_t folderLength = length;
    found[length++] = '/';
    length += name.copy(&found[length], name.size());
    found[length] = 0;

    PathBuffer text;
    ssize_t count = readlink(found.data(), text.data(), text.size());
    if (count < 0 || (rest.isEmpty() && !followsLast)) continue;
    const bool isOfProc = isInProc(found, folderLength);
    if (isOfProc && name == "self") count = snprintf(text.data(), PATH_MAX, "%d", pid);
    if (isOfProc && name == "thread-self")
      count = snprintf(text.data(), PATH_MAX, "%d/task/%d", pid, pid);
    const std::string_view target(text.data(), count);
    // Any other link in /proc leads to an open file, and only the kernel can follow it.
    if (isOfProc && !name.ends_with("self") && !target.starts_with("self/")) continue;
    if (++links > kMostLinks) return PathWalk::kLoopOfLinks;
    if (!rest.prepend(target)) return PathWalk::kTooLong;
    length = target.starts_with('/') ? startAtRoot() : folderLength;
    found[length] = 0;
  }
  return PathWalk::kFound;
}

}  // namespace forkmark::os
