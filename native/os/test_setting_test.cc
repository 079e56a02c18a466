#include <cstdlib>

#include "os/test_setting.h"

namespace forkmark::os {

const char* testSetting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

}  // namespace forkmark::os
