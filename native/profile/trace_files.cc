#include "profile/trace_files.h"

#include <map>
#include <mutex>

#include "profile/os/shared_file.h"

namespace forkmark::profile {
namespace {

struct OpenFile {
  OpenFile(const std::string& path, std::string_view initial) : file(path, initial) {}
  os::SharedFile file;
  int users = 0;
};

struct Registry {
  std::mutex mutex;
  std::map<std::string, OpenFile> files;
};

// Never destroyed: a Worker may still be writing while the process exits.
Registry& registry() {
  static auto* instance = new Registry;
  return *instance;
}

}  // namespace

void openTraceFile(const std::string& path, std::string_view initial) {
  const std::lock_guard lock(registry().mutex);
  registry().files.try_emplace(path, path, initial).first->second.users++;
}

uint64_t extendTraceFile(const std::string& path, std::string_view tail, std::string_view text) {
  const std::lock_guard lock(registry().mutex);
  return registry().files.at(path).file.insertBefore(tail, text);
}

void closeTraceFile(const std::string& path) {
  const std::lock_guard lock(registry().mutex);
  if (--registry().files.at(path).users == 0) registry().files.erase(path);
}

}  // namespace forkmark::profile
