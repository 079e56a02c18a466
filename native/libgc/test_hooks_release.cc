#include "libgc/test_hooks.h"

namespace forkmark::libgc::test_hooks {

void atStart() {}
void planCloneFaults() {}
bool sufferCloneFaults() { return false; }

}  // namespace forkmark::libgc::test_hooks
