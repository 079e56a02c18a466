// Work that the function has started and not awaited. The clone lets it end, so that an error in it
// fails the run. Requests and timers have an end. A server or a loop has none, and ends with the run.
import * as timers from 'node:timers';
import { nativeRun, type PendingWork } from '../../native/run.js';
import { unanswered } from './answers.js';
import { internalBinding } from './internals.js';
import { hasImmediates, pendingTimers, type Timer } from './timers.js';

// Taken now, because a test may install fake timers later.
const { setImmediate, setTimeout } = timers;

/** Requests that take longer than this fail the run, since their outcome is not known. */
const MOST_REQUEST_MS = 10_000;
/** For messages, immediates and timers that fire once. */
const MOST_WAIT_MS = 3000;
/** For intervals, connections and child processes, which are often left to run. */
const MOST_OPEN_ENDED_WAIT_MS = 1000;
/** A loop of timers is followed for this long, within these numbers of turns. */
const LOOP_MS = 60_000;
const LEAST_TURNS = 32;
const MOST_TURNS = 1000;
/** Timers are also taken for a loop once their turns have really taken this long. */
const MOST_SKIPPING_MS = 5000;
/** A timer may be the time-out for something outside, which gets this share of it in real time. */
const OUTSIDE_SHARE = 1 / 20;
/** What passes between two looks beyond this went to a callback, and is no wait. */
const MOST_LOOK_GAP_MS = 100;
const POLL_MS = 2;

const loopTimeMs = () => internalBinding<{ getLibuvNow(): number }>('timers').getLibuvNow();
const referencedTimers = () => pendingTimers().filter((timer) => timer.hasRef());
const dueMs = (timer: Timer) => timer._idleStart + timer._idleTimeout;

function pendingRequest(work: PendingWork): string | undefined {
  if (work.requests > 0 || work.isClosing) return 'I/O';
  if (work.isCompiling) return 'a compilation of WebAssembly';
  return work.hasPeers ? unanswered() : undefined;
}

const isOneShot = (timer: Timer) => !timer._repeat;
const lastDueMs = (some: readonly Timer[]) => some.map(dueMs).reduce((a, b) => Math.max(a, b), 0);

export interface PendingWorkEnds {
  warn(text: string): void;
  done(): void;
  stuck(message: string): void;
}

/** It is made when the function returns. */
export class PendingWorkWait {
  private readonly startMs = loopTimeMs();
  private lookedAtMs = this.startMs;
  /** The timers that are pending at the first skip fire, whatever else goes on. */
  private owedUntilMs: number | undefined;
  private hasWarned = false;
  /** The time with requests since the last skip. */
  private requestMs = 0;
  /** The time without any since the timers' last turn. */
  private restMs = 0;
  private skips = 0;
  /** The time of the first skip, moved ahead by all that has been skipped. */
  private skippingSinceMs = Infinity;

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

  private lookAtRest(work: PendingWork): void {
    const left = referencedTimers();
    const isDueSoon = (timer: Timer) =>
      dueMs(timer) - this.startMs <= (isOneShot(timer) ? MOST_WAIT_MS : MOST_OPEN_ENDED_WAIT_MS);
    const next = left.reduce((a, b) => (a && dueMs(a) <= dueMs(b) ? a : b), left[0]);
    const isActive = hasImmediates() || work.hasMessages;
    const awaitsTimer = left.some(isDueSoon);
    if (awaitsTimer) this.restMs = 0;
    if (awaitsTimer || this.restMs < this.patienceMs(work, isActive, next)) {
      this.lookSoon();
      return;
    }

    if (work.hasPeers) this.cutOff('a connection or a child process');
    else if (isActive) this.cutOff('a loop of immediates or messages');
    // An interval beside a peer is mostly its heartbeat, which the peer could not keep up with.
    this.owedUntilMs ??= lastDueMs(work.hasPeers ? left.filter(isOneShot) : left);
    if (next && this.maySkipTo(dueMs(next), this.owedUntilMs, !work.hasPeers && !isActive)) {
      this.skip(Math.max(dueMs(next) - this.lookedAtMs, 1));
      return;
    }
    if (next) this.cutOff(isOneShot(next) ? 'a loop of timers' : 'an interval');
    this.ends.done();
  }

  /** How long to wait in real time, before the next timer or the end. */
  private patienceMs(work: PendingWork, isActive: boolean, next: Timer | undefined): number {
    if (isActive) return MOST_WAIT_MS;
    if (work.hasPeers && !(this.hasWarned && next)) return MOST_OPEN_ENDED_WAIT_MS;
    if (!next || !(work.hasPeers || (work.mayHear && isOneShot(next)))) return 0;
    return Math.min((dueMs(next) - this.lookedAtMs) * OUTSIDE_SHARE, MOST_OPEN_ENDED_WAIT_MS);
  }

  private maySkipTo(nextMs: number, owedUntilMs: number, followsLoops: boolean): boolean {
    if (this.lookedAtMs - this.skippingSinceMs > MOST_SKIPPING_MS) return false;
    const turns = nextMs - this.startMs > LOOP_MS ? LEAST_TURNS : MOST_TURNS;
    return nextMs <= owedUntilMs || (followsLoops && this.skips < turns);
  }

  private cutOff(what: string): void {
    if (this.hasWarned) return;
    this.hasWarned = true;
    this.ends.warn(
      `snapshot.run() cut off ${what} that its function had left running. End it, or unref() it.`,
    );
  }

  /** It goes no further than the next timer, so that each fires at its own time and in its turn. */
  private skip(ms: number): void {
    nativeRun().skipTime(ms);
    this.skips++;
    this.skippingSinceMs = Math.min(this.skippingSinceMs, this.lookedAtMs) + ms;
    this.lookedAtMs += ms;
    this.requestMs = 0;
    this.restMs = 0;
    setImmediate(() => this.look());
  }
}
