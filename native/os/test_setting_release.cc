#include "os/test_setting.h"

namespace forkmark::os {

const char* testSetting(const char* /*name*/) { return nullptr; }

}  // namespace forkmark::os
