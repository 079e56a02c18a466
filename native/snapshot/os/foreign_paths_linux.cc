#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <climits>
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

std::optional<std::string> pathAsSeenBy(int pid, int folder, const std::string& path,
                                        bool followsLast) {
  const std::string id = std::to_string(pid);
  const std::string process = "/proc/" + id;
  const std::string root = process + "/root";
  std::string walked = process + (folder == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(folder));
  if (path.starts_with('/')) walked = root;
  std::string rest = path;
  for (int links = 0; !rest.empty();) {
    const std::string name = rest.substr(0, rest.find('/'));
    rest.erase(0, name.size() + 1);
    if (name.empty() || name == ".") continue;
    const std::string next = std::filesystem::path(walked) / name;
    std::error_code error;
    std::string target = std::filesystem::read_symlink(next, error);
    if (error == std::errc::filename_too_long && name.size() <= NAME_MAX) return "";
    const bool isOfProc = !error && isInProc(walked);
    if (isOfProc && name == "self") target = id;
    if (isOfProc && name == "thread-self") target = std::filesystem::path(id) / "task" / id;
    // Any other link in /proc leads to an open file, and only the kernel can follow it.
    const bool isMagic = isOfProc && !name.ends_with("self") && !target.starts_with("self/");
    if (error || isMagic || (rest.empty() && !followsLast)) {
      walked = next;
      continue;
    }
    if (++links > kMostLinks) return std::nullopt;
    if (target.starts_with('/')) walked = root;
    rest.insert(0, target + "/");
  }
  return walked;
}

}  // namespace forkmark::os
