#include <stdexcept>

#include "snapshot/runtime_clone.h"

namespace forkmark::capture {

std::unique_ptr<RuntimeClone> tryCloneRuntime(const CloneRequest& /*request*/) {
  throw std::runtime_error("no thread can run in a clone of a Windows process");
}

bool canNameOpenFiles() { return false; }

void nameOpenFile(int /*fd*/, const std::string& /*path*/) {
  throw std::runtime_error("only Linux has files without a name");
}

}  // namespace forkmark::capture
