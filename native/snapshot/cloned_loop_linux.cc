// libuv has no call that forgets a request, so this edits fields that its header calls private.
// Their layout is part of its binary interface all the same.
#include <poll.h>
#include <unistd.h>
#include <uv.h>

#include <memory>
#include <span>
#include <system_error>
#include <utility>

#include "snapshot/cloned_loop.h"
#include "snapshot/os/inherited_descriptors.h"
#include "snapshot/os/v8_threads.h"

namespace forkmark::capture {
namespace {

void forget(uv__queue& list) { list.next = list.prev = &list; }

// For a list whose members may join another.
void disband(uv__queue& list) {
  for (uv__queue* member = list.next; member != &list;) {
    forget(*std::exchange(member, member->next));
  }
  forget(list);
}

void disownStream(uv_stream_t& stream) {
  stream.connect_req = nullptr;
  stream.shutdown_req = nullptr;
  stream.write_queue_size = 0;
  forget(stream.write_queue);
  forget(stream.write_completed_queue);
}

void disownHandle(uv_any_handle& any, bool& sawTimer) {
  switch (any.handle.type) {
    case UV_IDLE:  // Node runs its immediates by these, and they look after themselves.
    case UV_CHECK:
      return;
    case UV_TIMER:  // The oldest serves all of JavaScript's timers, the clone's too.
      if (std::exchange(sawTimer, true)) uv_timer_stop(&any.timer);
      break;
    case UV_NAMED_PIPE:
      any.pipe.pipe_fname = nullptr;  // Closing a server would delete its file.
      [[fallthrough]];
    case UV_TCP:
    case UV_TTY:
      disownStream(any.stream);
      break;
    case UV_UDP:
      any.udp.send_queue_size = any.udp.send_queue_count = 0;
      forget(any.udp.write_queue);
      forget(any.udp.write_completed_queue);
      break;
    case UV_SIGNAL:
      any.signal.dispatched_signals = any.signal.caught_signals;
      break;
    case UV_FS_EVENT:
      uv_fs_event_stop(&any.fs_event);
      break;
    case UV_FS_POLL:
      uv_fs_poll_stop(&any.fs_poll);
      break;
    default:
      break;
  }
  int fd = -1;
  if (uv_fileno(&any.handle, &fd) == 0 && fd != STDOUT_FILENO && fd != STDERR_FILENO) os::sever(fd);
  uv_unref(&any.handle);
}

// One turn, although nothing keeps the loop alive.
void forceTurn(uv_loop_t* loop) {
  auto* alwaysActive = reinterpret_cast<uv_handle_t*>(&loop->wq_async);
  uv_ref(alwaysActive);
  uv_run(loop, UV_RUN_NOWAIT);
  uv_unref(alwaysActive);
}

}  // namespace

void atEndOfTurn(uv_loop_t* loop, std::function<void()> visit) {
  struct Visit {
    uv_idle_t handle;
    std::function<void()> run;
  };
  auto* pending = new Visit{{}, std::move(visit)};
  uv_idle_init(loop, &pending->handle);
  pending->handle.data = pending;
  uv_close(reinterpret_cast<uv_handle_t*>(&pending->handle), [](uv_handle_t* closed) {
    const std::unique_ptr<Visit> owned(static_cast<Visit*>(closed->data));
    owned->run();
  });
}

void disownLoop(uv_loop_t* loop) {
  bool sawTimer = false;
  const auto visit = [](uv_handle_t* handle, void* saw) {
    if (uv_is_closing(handle) != 0) return;
    disownHandle(*reinterpret_cast<uv_any_handle*>(handle), *static_cast<bool*>(saw));
  };
  uv_walk(loop, visit, &sawTimer);

  for (uv__io_t*& watcher : std::span(loop->watchers, loop->nwatchers)) {
    if (watcher == nullptr) continue;
    watcher->events = watcher->pevents = 0;
    watcher = nullptr;
  }
  loop->nfds = 0;
  disband(loop->watcher_queue);
  disband(loop->pending_queue);
  loop->closing_handles = nullptr;

  // A thread of libuv's pool may have been handing in its work.
  loop->active_reqs.count = 0;
  forget(loop->wq);
  uv_mutex_init(&loop->wq_mutex);
  uv_rwlock_init(&loop->cloexec_lock);

  if (const int error = uv_loop_fork(loop)) {
    throw std::system_error(-error, std::generic_category(), "uv_loop_fork");
  }
}

bool hasEvents(uv_loop_t* loop) {
  pollfd events{.fd = uv_backend_fd(loop), .events = POLLIN, .revents = 0};
  return poll(&events, 1, 0) != 0;
}

void runUntilDry(uv_loop_t* loop) {
  while (true) {
    uv_run(loop, UV_RUN_DEFAULT);
    forceTurn(loop);
    // The threads are looked at first, since a task that has ended has woken the loop by then.
    if (uv_loop_alive(loop) == 0 && os::awaitIdleV8Threads(true) && !hasEvents(loop)) return;
  }
}

}  // namespace forkmark::capture
