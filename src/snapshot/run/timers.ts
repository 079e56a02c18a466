// Cancels the timers that a clone inherits.
import * as timers from 'node:timers';
import { internal, scopeOf } from './internals.js';

// Taken now, because a test may install fake timers later.
const { clearImmediate, clearTimeout } = timers;

/** Each list is a ring that includes its head. */
interface TimerLink {
  readonly _idleNext: TimerLink;
}
export interface Timer extends TimerLink, NodeJS.Timeout {
  /** On the clock of the event loop. */
  readonly _idleStart: number;
  readonly _idleTimeout: number;
  readonly _timerArgs: unknown;
  /** Null unless it is an interval. */
  readonly _repeat: number | null;
}
interface Immediate extends NodeJS.Immediate {
  readonly _idleNext: Immediate | null;
}
interface Queues {
  readonly timerListMap: Readonly<Record<number, TimerLink>>;
  readonly immediateQueue: { readonly head: Immediate | null };
}

const queues = () => internal<Queues>('internal/timers');

export const hasImmediates = (): boolean => queues().immediateQueue.head !== null;

export function pendingTimers(): Timer[] {
  const pending: Timer[] = [];
  for (const list of Object.values(queues().timerListMap)) {
    for (let at = list._idleNext; at !== list; at = at._idleNext) pending.push(at as Timer);
  }
  return pending;
}

interface FetchTimers {
  readonly fastTimers: { _state: number }[];
  readonly NOT_IN_LIST: number;
}

/** By the callback of the one timer that drives a list. Each copy of undici has its own. */
const fetchTimers = new Map<object, Partial<FetchTimers>>();

/** In the parent. `fetch` keeps its time-outs in a list, and sets a timer when that gets a first entry. */
export function findFetchTimers(): void {
  for (const { _onTimeout: callback } of pendingTimers()) {
    if (callback?.name !== 'onTick' || fetchTimers.has(callback)) continue;
    const { fastTimers, NOT_IN_LIST } = scopeOf<FetchTimers>(callback);
    if (fastTimers) fetchTimers.set(callback, { fastTimers, NOT_IN_LIST });
  }
}

/** Each is left as if it had fired, so that `refresh()` sets it again. */
export function cancelTimers(): void {
  for (const timer of pendingTimers()) {
    const { _onTimeout, _idleTimeout, _timerArgs } = timer;
    clearTimeout(timer);
    Object.assign(timer, { _onTimeout, _idleTimeout, _timerArgs });
  }
  for (const { fastTimers = [], NOT_IN_LIST } of fetchTimers.values()) {
    for (const timer of fastTimers.splice(0)) Object.assign(timer, { _state: NOT_IN_LIST });
  }
  const immediates: Immediate[] = [];
  for (let at = queues().immediateQueue.head; at; at = at._idleNext) immediates.push(at);
  for (const immediate of immediates) clearImmediate(immediate);
}
