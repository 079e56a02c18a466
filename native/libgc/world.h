#pragma once

#include <functional>

#include "libgc/state.h"

namespace forkmark::libgc {

// Stops the world for what the program sees as one whole collection: it gets the start callback and
// each event once, and GC_gc_no moves. A capture and a remark are each one, since either may
// condemn an object or clear a link.
//
// `whileStopped` finds the roots gathered, and must call `announceMarkEnd`. `afterRestart` runs
// before the program can take the Lock. False, with neither called, if the world cannot be stopped.
bool stopTheWorld(State& state, const std::function<void()>& whileStopped,
                  const std::function<void()>& afterRestart);

// Comes before links and finalizers are decided, since the program may answer by marking an object.
void announceMarkEnd();

}  // namespace forkmark::libgc
