#include <array>
#include <atomic>
#include <cstdlib>
#include <string_view>

#include "os/faults.h"

namespace forkmark::os {
namespace {

struct Fault {
  std::atomic<size_t> callHash;
  std::atomic<int> code;
  std::atomic<int> remaining;
};

std::array<Fault, 32> faults;

size_t hashOf(const char* call) { return std::hash<std::string_view>{}(call); }

}  // namespace

int injectedFault(const char* call) {
  for (Fault& fault : faults) {
    if (fault.remaining > 0 && fault.callHash == hashOf(call) && fault.remaining-- > 0) {
      return fault.code;
    }
  }
  return 0;
}

bool armFault(const char* call, int code, int count) {
  for (Fault& fault : faults) {
    if (fault.callHash != 0 && fault.callHash != hashOf(call)) continue;
    fault.code = code;
    fault.remaining = count;
    fault.callHash = hashOf(call);
    return true;
  }
  return false;
}

const char* testSetting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

}  // namespace forkmark::os
