#include "freeze/passive_clone.h"
#include "os/posix_error.h"

namespace forkmark::os {

bool offersPassiveClones() { return false; }

void requirePassiveClones() { throwErrno("POSIX has no call that reads another process", ENOSYS); }

std::unique_ptr<PassiveClone> capturePassiveClone(std::span<const Bytes> /*ranges*/) {
  requirePassiveClones();
  return nullptr;
}

}  // namespace forkmark::os
