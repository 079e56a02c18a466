// What a full clone's event loop is waiting for. Linux only.
#pragma once

struct uv_loop_s;

namespace forkmark::capture {

// Only what keeps the loop alive counts, except for `mayHear`.
struct PendingWork {
  // Work for libuv's pool, and connections being made. A write that waits for its reader counts
  // as a peer, since it may never end.
  unsigned requests = 0;
  // A handle has been closed, and its callback comes at the end of this turn.
  bool isClosing = false;
  // Connections, pipes and child processes.
  bool hasPeers = false;
  // Handles that another thread would signal, such as a port or an addon's thread-safe function.
  bool awaitsThreads = false;
  // Any other handle, such as a timer, an immediate or a server.
  bool hasOthers = false;
  // Some request waits for the kernel, not for the pool.
  bool isSending = false;
  // Some handle could bring an event from outside the process.
  bool mayHear = false;
};

PendingWork pendingWork(uv_loop_s* loop);

// Whether V8 is compiling WebAssembly, which keeps no loop alive. A compilation that waits for its
// stream, as one of the parent's would for ever, does not count.
bool isCompiling();

// Whether an event is ready, or the loop awaits a thread that is awake or due to wake. Ask it after
// `isCompiling`, since a compilation that has ended leaves an event to settle its promise.
bool mayHaveMessages(uv_loop_s* loop, const PendingWork& work);

// Calls `stalled` from the loop if it waits for another thread, while each of those waits too. The
// thread that would have woken them was the parent's.
void watchForStall(uv_loop_s* loop, void (*stalled)());

}  // namespace forkmark::capture
