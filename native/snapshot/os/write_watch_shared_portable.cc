#include "snapshot/os/write_watch_shared.h"

namespace forkmark::os {

std::unique_ptr<SharedWatch> watchShared(Bytes /*range*/) { return nullptr; }

}  // namespace forkmark::os
