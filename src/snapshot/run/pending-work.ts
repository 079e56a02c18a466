// Work that the function has started and not awaited. The clone lets it end, so that an error in it
// fails the run. Requests and timers have an end. A server or a loop has none, and ends with the run.
import * as timers from 'node:timers';
import { nativeRun, type PendingWork } from '../../native/run.js';
import { unanswered } from './answers.js';
import { internalBinding } from './internals.js';
import { hasImmediates, pendingTimers, type Timer } from './timers.js';

// Taken now, because a test may install fake timers later.
const { setImmediate, setTimeout } = timers;

/** Requests that take longer than this in all fail the run, since their outcome is not known. */
const MOST_REQUEST_MS = 10_000;
/** For messages, immediates and timers that fire once. */
const MOST_WAIT_MS = 3000;
/** For intervals, connections and child processes, which are often left to run. */
const MOST_OPEN_ENDED_WAIT_MS = 1000;
/** Timers that are set again more often than this are taken for a loop. */
const MOST_SKIPS = 32;
/** The shortest skip grows by this, so that a polling loop reaches a deadline ten minutes off. */
const SKIP_GROWTH = 1.5;
/** What passes between two looks beyond this went to a callback, and is no wait. */
const MOST_LOOK_GAP_MS = 100;
const POLL_MS = 2;

const loopTimeMs = () => internalBinding<{ getLibuvNow(): number }>('timers').getLibuvNow();
const dueMs = (timer: Timer) => timer._idleStart + timer._idleTimeout;

function pendingRequest(work: PendingWork): string | undefined {
  if (work.requests > 0 || work.isClosing) return 'I/O';
  if (work.isCompiling) return 'a compilation of WebAssembly';
  return work.hasPeers ? unanswered() : undefined;
}

const cutOff = (what: string) =>
  `snapshot.run() cut off ${what} that its function had left running. End it, or unref() it.`;

export interface PendingWorkEnds {
  /** With a warning for the user if work that has no end is being cut off. */
  done(warning?: string): void;
  stuck(message: string): void;
}

/** It is made when the function returns. */
export class PendingWorkWait {
  private readonly startMs = loopTimeMs();
  private lookedAtMs = this.startMs;
  private requestMs = 0;
  /** The time without requests since the last skip. */
  private restMs = 0;
  private skips = 0;

  constructor(private readonly ends: PendingWorkEnds) {}

  look(): void {
    const nowMs = loopTimeMs();
    const passedMs = Math.min(nowMs - this.lookedAtMs, MOST_LOOK_GAP_MS);
    this.lookedAtMs = nowMs;
    const work = nativeRun().pendingWork();
    const request = pendingRequest(work);
    if (request) this.requestMs += passedMs;
    else this.restMs += passedMs;

    if (!request) {
      this.lookAtRest(work);
    } else if (this.requestMs < MOST_REQUEST_MS) {
      this.lookSoon();
    } else {
      this.ends.stuck(
        `The function returned, but left ${request} pending for another ${MOST_REQUEST_MS / 1000} s, ` +
          'which might yet have failed. Await it, or end it.',
      );
    }
  }

  /** The immediate comes after a look for events, such as a message that a timer has just posted. */
  private lookSoon(): void {
    setTimeout(() => setImmediate(() => this.look()), POLL_MS);
  }

  private lookAtRest({ hasMessages, hasPeers, mayHear }: PendingWork): void {
    const left = pendingTimers().filter((timer) => timer.hasRef());
    const isActive = hasImmediates() || hasMessages;
    const isDueSoon = (timer: Timer) =>
      dueMs(timer) - this.startMs <= (timer._repeat ? MOST_OPEN_ENDED_WAIT_MS : MOST_WAIT_MS);
    // A timer may be the time-out for something outside, which does not skip along.
    const awaitsOutside = hasPeers || (mayHear && left.length > 0 && this.skips === 0);
    if (
      (isActive && this.restMs < MOST_WAIT_MS) ||
      (awaitsOutside && this.restMs < MOST_OPEN_ENDED_WAIT_MS) ||
      left.some(isDueSoon)
    ) {
      this.lookSoon();
    } else if (hasPeers) {
      this.ends.done(cutOff('a connection or a child process'));
    } else if (isActive) {
      this.ends.done(cutOff('a loop of immediates or messages'));
    } else if (left.length > 0 && this.skips < MOST_SKIPS) {
      this.skipTo(left.map(dueMs).sort((a, b) => a - b));
    } else {
      this.ends.done(left[0] && cutOff(left[0]._repeat ? 'an interval' : 'a loop of timers'));
    }
  }

  /** The last skip goes to the last timer, so that a loop cannot keep any other from firing. */
  private skipTo(dueTimes: readonly number[]): void {
    const due = Number(dueTimes.at(++this.skips < MOST_SKIPS ? 0 : -1));
    nativeRun().skipTime(Math.max(due - loopTimeMs(), SKIP_GROWTH ** this.skips));
    this.restMs = 0;
    this.lookSoon();
  }
}
