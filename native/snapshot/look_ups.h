// Name look-ups in a clone that was made while its parent had some in flight. Linux only.
#pragma once

struct uv_loop_s;

namespace forkmark::capture {

// Call it before the clone first uses libuv's pool. It hangs if one of the parent's threads held a
// lock of the resolver's at the fork, so call it while the clone can still be replaced.
void recoverLookUps(uv_loop_s* loop);

}  // namespace forkmark::capture
