// Work that the function has started and not awaited. The clone lets it end, so that an error in it
// fails the run. A server or a polling loop never ends, so the wait has a limit.
import * as timers from 'node:timers';
import { nativeRun } from '../../native/run.js';
import { internalBinding } from './internals.js';
import { hasImmediates, pendingTimers, type Timer } from './timers.js';

// Taken now, because a test may install fake timers later.
const { setImmediate, setTimeout } = timers;

/** For requests, other threads' work, immediates and timers that fire once. */
const MOST_WAIT_MS = 3000;
/** For intervals, connections and child processes, which are often left to run. */
const MOST_OPEN_ENDED_WAIT_MS = 1000;
const POLL_MS = 2;

const loopTimeMs = () => internalBinding<{ getLibuvNow(): number }>('timers').getLibuvNow();
const dueMs = (timer: Timer) => timer._idleStart + timer._idleTimeout;

const cutOff = (what: string, limitMs: number) =>
  `snapshot.run() cut off ${what} that would still have been pending ${limitMs / 1000} s after its ` +
  'function returned, so an error in it would be missed. Await it, end it, or unref() it.';

/** Calls `done` with a warning for the user if work is being cut off. */
export function afterPendingWork(done: (warning?: string) => void, startMs = loopTimeMs()): void {
  const { requests, isClosing, hasPeers, isCompiling, hasBusyThreads } = nativeRun().pendingWork();
  const isBusy = requests > 0 || isClosing || hasImmediates();
  const referenced = pendingTimers().filter((timer) => timer.hasRef());
  const limitOf = (timer: Timer) => (timer._repeat ? MOST_OPEN_ENDED_WAIT_MS : MOST_WAIT_MS);
  const waitedMs = loopTimeMs() - startMs;
  if (
    ((isBusy || isCompiling || hasBusyThreads) && waitedMs < MOST_WAIT_MS) ||
    (hasPeers && waitedMs < MOST_OPEN_ENDED_WAIT_MS) ||
    referenced.some((timer) => dueMs(timer) - startMs <= limitOf(timer))
  ) {
    // The immediate comes after a look for events, such as a message that a timer has just posted.
    setTimeout(() => setImmediate(afterPendingWork, done, startMs), POLL_MS);
  } else if (isBusy) {
    done(cutOff('I/O', MOST_WAIT_MS));
  } else if (isCompiling || hasBusyThreads) {
    done(cutOff("another thread's work", MOST_WAIT_MS));
  } else if (hasPeers) {
    done(cutOff('a connection or a child process', MOST_OPEN_ENDED_WAIT_MS));
  } else {
    const [timer] = referenced;
    done(timer && cutOff(timer._repeat ? 'an interval' : 'a timer', limitOf(timer)));
  }
}
