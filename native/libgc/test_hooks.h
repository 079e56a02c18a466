// What only the test build of the library does. In the release these are empty.
#pragma once

namespace forkmark::libgc::test_hooks {

void atStart();
// Before a fork, since a clone would use up only its own copy of an injected fault.
void planCloneFaults();
// In the clone, at each heartbeat. True if the mark must be held back for one more beat.
bool sufferCloneFaults();

}  // namespace forkmark::libgc::test_hooks
