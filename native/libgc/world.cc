#include "libgc/world.h"

#include "libgc/variables.h"

namespace forkmark::libgc {
namespace {

void tell(Event event) {
  if (settings.onEvent != nullptr) settings.onEvent(event);
}

}  // namespace

void announceMarkEnd() {
  GC_gc_no++;
  tell(Event::kMarkEnd);
}

// The events come in pairs even if the stop fails, since a program may hold a lock between the two.
bool stopTheWorld(State& state, const std::function<void()>& whileStopped,
                  const std::function<void()>& afterRestart) {
  tell(Event::kStart);
  if (settings.onStart != nullptr) settings.onStart();
  tell(Event::kBeforeStop);
  // A thread that is blocked gets back the top that it had when it blocked.
  const Address blockedAt = thisThread->top.exchange(programStackTop);
  const bool stopped = state.roots.stopWorld(state.threads);
  tell(Event::kAfterStop);
  if (stopped) tell(Event::kMarkStart);
  state.roots.gather(state.threads, stopped);
  if (stopped) whileStopped();
  thisThread->top = blockedAt;
  tell(Event::kBeforeRestart);
  if (stopped) state.threads.restartOthers();
  tell(Event::kAfterRestart);
  if (stopped) {
    tell(Event::kReclaimStart);
    afterRestart();
    tell(Event::kReclaimEnd);
  }
  tell(Event::kEnd);
  return stopped;
}

}  // namespace forkmark::libgc
