#include "os/faults.h"

namespace forkmark::os {

int injectedFault(const char* /*call*/) { return 0; }

const char* testSetting(const char* /*name*/) { return nullptr; }

}  // namespace forkmark::os
