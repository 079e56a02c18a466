#include <uv.h>

#include <algorithm>
#include <utility>

#include "os/clock.h"
#include "os/proc_files.h"
#include "snapshot/cloned_loop.h"
#include "snapshot/node_exports.h"
#include "snapshot/os/v8_threads.h"
#include "snapshot/pending_work.h"

namespace forkmark::capture {
namespace {

constexpr uint64_t kStallLookMs = 100;
// Threads are looked at one by one, so a single look proves nothing. Timers that keep no loop alive
// get a second to fire, as they do when the loop runs dry.
constexpr int kStallLooks = 12;
// Work in the pool may be waiting for JavaScript, which a timer or a peer will set going.
constexpr int kDoubtfulStallLooks = 50;

void notePending(const uv_any_handle& any, PendingWork& work) {
  const uv_handle_type type = any.handle.type;
  const bool isStream = type == UV_TCP || type == UV_NAMED_PIPE || type == UV_TTY;
  work.isSending |= isStream && any.stream.connect_req != nullptr;
  if (isStream && any.stream.write_queue_size > 0) {
    // Node has one write at a time on a stream, and perhaps a shutdown behind it.
    work.requests -= std::min(work.requests, any.stream.shutdown_req != nullptr ? 2U : 1U);
    work.hasPeers = work.isSending = true;
  }
  if (uv_is_active(&any.handle) == 0) return;
  work.mayHear |= isStream || type == UV_PROCESS || type == UV_POLL || type == UV_UDP ||
                  type == UV_FS_EVENT || type == UV_FS_POLL;
  if (uv_has_ref(&any.handle) == 0) return;
  if (type == UV_PROCESS || type == UV_POLL || (isStream && any.stream.connection_cb == nullptr)) {
    work.hasPeers = true;
  } else if (type == UV_ASYNC) {
    work.awaitsThreads = true;
  } else {
    work.hasOthers = true;
  }
}

// One event loop is always idle: that of V8's delayed tasks. A second may be waiting for a peer.
bool areOtherThreadsParked() {
  int loops = 0;
  return std::ranges::all_of(os::threadIds(), [&](int tid) {
    if (tid == static_cast<int>(os::threadId())) return true;
    const auto wait = os::waitOf("/proc/self/task/" + std::to_string(tid));
    return wait && (wait->isForEvents ? ++loops == 1 : wait->futex != 0 && !wait->isTimed);
  });
}

// How many looks like this one, in a row, show a stall. 0 if it shows none.
int looksToProveStall(uv_loop_t* loop) {
  const PendingWork work = pendingWork(loop);
  const bool waitsForMore = work.hasPeers || work.hasOthers;
  const bool onlyAwaitsThreads = work.awaitsThreads && !waitsForMore;
  if ((work.requests == 0 && !onlyAwaitsThreads) || work.isSending) return 0;
  if (!areOtherThreadsParked()) return 0;
  return waitsForMore ? kDoubtfulStallLooks : kStallLooks;
}

struct StallWatch {
  uv_timer_t timer;
  void (*stalled)();
  int looks;
  uint64_t events;
};

uint64_t eventsOf(uv_loop_t* loop) {
  uv_metrics_t metrics{};
  uv_metrics_info(loop, &metrics);
  return metrics.events;
}

}  // namespace

PendingWork pendingWork(uv_loop_t* loop) {
  PendingWork work{.requests = loop->active_reqs.count,
                   .isClosing = loop->closing_handles != nullptr};
  const auto visit = [](uv_handle_t* handle, void* found) {
    notePending(*reinterpret_cast<uv_any_handle*>(handle), *static_cast<PendingWork*>(found));
  };
  uv_walk(loop, visit, &work);
  return work;
}

bool isCompiling() {
  static auto* const hasJobs =
      exportOfNode<bool(void*)>("_ZN2v87Isolate25HasPendingBackgroundTasksEv");
  return hasJobs(currentIsolate()) && !os::awaitIdleV8Threads(true);
}

// The threads are looked at first, since one that has gone to sleep has woken the loop by then.
bool mayHaveMessages(uv_loop_t* loop, const PendingWork& work) {
  return (work.awaitsThreads && !areOtherThreadsParked()) || hasEvents(loop);
}

void watchForStall(uv_loop_t* loop, void (*stalled)()) {
  // It lasts as long as the clone.
  auto* watch = new StallWatch{.timer = {}, .stalled = stalled, .looks = 0, .events = 0};
  uv_timer_init(loop, &watch->timer);
  watch->timer.data = watch;
  const auto look = [](uv_timer_t* timer) {
    StallWatch& self = *static_cast<StallWatch*>(timer->data);
    // Work that has just been handed in leaves its thread asleep too, but is an event.
    const uint64_t before = std::exchange(self.events, eventsOf(timer->loop));
    const int needed = before == self.events ? looksToProveStall(timer->loop) : 0;
    self.looks = needed > 0 ? self.looks + 1 : 0;
    if (needed > 0 && self.looks >= needed) self.stalled();
  };
  uv_timer_start(&watch->timer, look, kStallLookMs, kStallLookMs);
  uv_unref(reinterpret_cast<uv_handle_t*>(&watch->timer));
}

}  // namespace forkmark::capture
