// Delays the death that a signal brings, so that something can be saved first.
#pragma once

namespace forkmark::os {

// From now on signal `number` runs `lastAct` on a thread of its own, and then kills the process as
// it would have. Call it again whenever another handler for that signal has been removed.
void delayFatalSignal(int number, void (*lastAct)());

// Call this once the program has a handler of its own for the signal.
void leaveSignalToProgram(int number);

// True from the arrival of a delayed signal until the process dies.
bool dyingOfSignal();

}  // namespace forkmark::os
