#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "libgc/test_hooks.h"
#include "libgc/variables.h"
#include "os/clock.h"
#include "os/faults.h"

namespace forkmark::libgc::test_hooks {
namespace {

constinit int beatsUntilDeath = 0;
constinit int delayMs = 0;

}  // namespace

// FORKMARK_TEST_FAULTS is a list of the form "call:code:count,…".
void atStart() {
  settings.alwaysClones |= std::getenv("FORKMARK_TEST_ALWAYS_CLONE") != nullptr;
  const char* list = std::getenv("FORKMARK_TEST_FAULTS");
  std::array<char, 32> call{};
  int code = 0;
  int count = 0;
  int length = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): only tests set it
  while (list && std::sscanf(list, "%31[^:]:%d:%d%n", call.data(), &code, &count, &length) == 3) {
    os::armFault(call.data(), code, count);
    list += length + (list[length] == ',' ? 1 : 0);
  }
}

void planCloneFaults() {
  beatsUntilDeath = os::injectedFault("mark") != 0 ? 3 : 0;
  delayMs = os::injectedFault("markDelayMs");
}

bool sufferCloneFaults() {
  if (beatsUntilDeath > 0 && --beatsUntilDeath == 0) _exit(1);
  if (delayMs == 0) return false;
  delayMs--;
  os::sleepNs(1'000'000);
  return true;
}

}  // namespace forkmark::libgc::test_hooks
