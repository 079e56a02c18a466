// Node's event loop in a full clone. Linux only.
#pragma once

#include <functional>

struct uv_loop_s;

namespace forkmark::capture {

// Calls `visit`, which must not throw, at the end of this turn of the loop. No JavaScript is on the
// stack there, and libuv is in the middle of no list that a clone needs, so one can run the loop.
void atEndOfTurn(uv_loop_s* loop, std::function<void()> visit);

// In the clone: nothing that the parent had begun will call back, or keep the loop alive.
void disownLoop(uv_loop_s* loop);

// Whether the loop's next turn has something to do, apart from timers.
bool hasEvents(uv_loop_s* loop);

// Returns once nothing keeps the loop alive, and V8 has no background work whose end could.
void runUntilDry(uv_loop_s* loop);

}  // namespace forkmark::capture
