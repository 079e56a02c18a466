// Work that the function has started and not awaited. The clone lets it end, so that an error in it
// fails the run. A server or a polling loop never ends, so the wait has a limit.
import * as timers from 'node:timers';
import { nativeRun } from '../../native/run.js';
import { internalBinding } from './internals.js';
import { hasImmediates, pendingTimers, type Timer } from './timers.js';

// Taken now, because a test may install fake timers later.
const { setTimeout } = timers;

/** For requests, immediates and timers that fire once. */
const MOST_WAIT_MS = 3000;
/** For intervals, connections and child processes, which are often left to run. */
const MOST_OPEN_ENDED_WAIT_MS = 1000;
const POLL_MS = 2;

const loopTimeMs = () => internalBinding<{ getLibuvNow(): number }>('timers').getLibuvNow();
const dueMs = (timer: Timer) => timer._idleStart + timer._idleTimeout;

/** Calls `done` with a warning for the user if work that would have ended is being cut off. */
export function afterPendingWork(done: (warning?: string) => void, startMs = loopTimeMs()): void {
  const { requests, isClosing, hasPeers } = nativeRun().pendingWork();
  const isBusy = requests > 0 || isClosing || hasImmediates();
  const referenced = pendingTimers().filter((timer) => timer.hasRef());
  const limitOf = (timer: Timer) => (timer._repeat ? MOST_OPEN_ENDED_WAIT_MS : MOST_WAIT_MS);
  const waitedMs = loopTimeMs() - startMs;
  if (
    (isBusy && waitedMs < MOST_WAIT_MS) ||
    (hasPeers && waitedMs < MOST_OPEN_ENDED_WAIT_MS) ||
    referenced.some((timer) => dueMs(timer) - startMs <= limitOf(timer))
  ) {
    setTimeout(afterPendingWork, POLL_MS, done, startMs);
  } else if (isBusy || referenced.some((timer) => !timer._repeat)) {
    done(
      `snapshot.run() cut off ${isBusy ? 'I/O' : 'a timer'} that would still have been pending ` +
        `${MOST_WAIT_MS / 1000} s after its function returned. Await it, or cancel it.`,
    );
  } else {
    done();
  }
}
