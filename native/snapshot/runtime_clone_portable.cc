#include <stdexcept>

#include "snapshot/runtime_clone.h"

namespace forkmark::capture {

std::unique_ptr<RuntimeClone> tryCloneRuntime(const CloneRequest& /*request*/) {
  throw std::runtime_error("it relies on Linux's /proc to tell when V8's threads are idle");
}

bool canNameOpenFiles() { return false; }

void nameOpenFile(int /*fd*/, const std::string& /*path*/) {
  throw std::runtime_error("only Linux has files without a name");
}

}  // namespace forkmark::capture
