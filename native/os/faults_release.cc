#include "os/faults.h"

namespace forkmark::os {

int injectedFault(const char* /*call*/) { return 0; }

bool armFault(const char* /*call*/, int /*code*/, int /*count*/) { return false; }

}  // namespace forkmark::os
