#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <filesystem>

#include "snapshot/os/foreign_paths.h"

namespace forkmark::os {
namespace {

// The kernel's own limit, past which the call fails.
constexpr int kMostLinks = 40;

bool isInProc(const std::string& folder) {
  struct statfs status {};
  return statfs(folder.c_str(), &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

}  // namespace

std::string pathAsSeenBy(int pid, int folder, const std::string& path, bool followsLast) {
  const std::string process = "/proc/" + std::to_string(pid);
  const std::string root = process + "/root";
  std::string walked = process + (folder == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(folder));
  if (path.starts_with('/')) walked = root;
  std::string rest = path;
  for (int links = 0; !rest.empty() && links <= kMostLinks;) {
    const std::string name = rest.substr(0, rest.find('/'));
    rest.erase(0, name.size() + 1);
    if (name.empty()) continue;
    const std::string next = std::filesystem::path(walked) / name;
    std::error_code isNoLink;
    const std::string target = std::filesystem::read_symlink(next, isNoLink);
    if (isNoLink || (rest.empty() && !followsLast)) {
      walked = next;
    } else if (isInProc(walked)) {
      // Only the kernel can follow a link to an open file.
      walked = name == "self" || name == "thread-self" ? process : next;
    } else {
      if (target.starts_with('/')) walked = root;
      rest.insert(0, target + "/");
      links++;
    }
  }
  return walked;
}

}  // namespace forkmark::os
