// Node's way out of a process closes event loops and joins threads that a clone lacks. Linux only.
#pragma once

namespace forkmark::capture {

// From now on, this process and its clones end at once where Node would begin that teardown: after
// the `exit` listeners, the report of an uncaught exception and the files of coverage. Call it from
// JavaScript. Throws the reason if this build of Node has no such hook.
void skipTeardownAtExit();

}  // namespace forkmark::capture
