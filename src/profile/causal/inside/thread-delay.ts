// One JavaScript thread's part in a virtual speed-up: it earns delay inside the selected candidate,
// and pays for the others' before it does anything that they can see.

import type { ProfilerContext } from './context.js';
import { CAPACITY, NONE } from './delay-ledger.js';

const SMALLEST_DEBT_NS = 5000;
/** At a speed-up of 100% a debt lasts as long as the selected code runs, which may be for ever. */
const PATIENCE_NS = 1e9;
/** A look at the ledger costs 0.1 µs, which matters only to calls that are closer than this. */
const CLOSE_CALLS_NS = 5000;
const STREAK = 16;

export class ThreadDelay {
  readonly poll = this.throttledPay();
  private readonly clock = this.context.clock;
  private readonly account = this.context.ledger.openAccount(this.clock.nowNs());
  private readonly depths = new Int32Array(CAPACITY);
  private readonly selected = this.context.board.selected;
  private running = NONE;
  private waitingSinceNs: number | null = null;
  private waitedNs = 0;
  private idleSeenNs = 0;
  private pausesCpuNs = 0;

  constructor(private readonly context: ProfilerContext) {}

  enter(candidate: number): void {
    if (candidate === NONE || this.depths[candidate]++ > 0) return;
    if (candidate === this.selected[0]) this.pay();
  }

  leave(candidate: number): void {
    if (candidate !== NONE && --this.depths[candidate] > 0) return;
    if (candidate !== NONE && candidate === this.running) this.pay();
    else this.poll();
  }

  /** DelayLedger time of a candidate that is known only afterwards. */
  ran(candidate: number, ns: number): void {
    if (candidate === NONE || candidate !== this.selected[0]) return;
    const nowNs = this.clock.nowNs();
    this.account.advance(nowNs - Math.round(ns), candidate);
    this.resume(nowNs);
  }

  /** Returns a `pay` that skips most calls, and gives null, after a streak that come very close. */
  throttledPay(): () => number | null {
    let [passedNs, streak, skips] = [0, 0, 0];
    return () => {
      if (skips-- > 0) return null;
      const startNs = this.clock.nowNs();
      const isClose = startNs - passedNs < (streak === STREAK ? STREAK : 1) * CLOSE_CALLS_NS;
      streak = isClose ? Math.min(streak + 1, STREAK) : 0;
      skips = streak === STREAK ? STREAK - 1 : 0;
      passedNs = this.pay(startNs);
      return passedNs;
    };
  }

  /** Pauses until nothing is owed, and returns the time. */
  pay(startNs = this.clock.nowNs()): number {
    let nowNs = startNs;
    if (this.waitingSinceNs !== null || this.resume(nowNs) < SMALLEST_DEBT_NS) return nowNs;
    let owedNs = this.owedNs(nowNs);
    // The debt grows meanwhile: at 95%, paying it takes twenty times as long.
    const deadlineNs = nowNs + 20 * owedNs + PATIENCE_NS;
    this.pausesCpuNs -= this.clock.cpuNs();
    while (owedNs >= SMALLEST_DEBT_NS && nowNs < deadlineNs) {
      this.clock.pause(owedNs);
      const pausedNs = this.clock.nowNs() - nowNs;
      this.account.add(pausedNs);
      nowNs += pausedNs;
      owedNs = this.owedNs(nowNs);
    }
    this.pausesCpuNs += this.clock.cpuNs();
    this.idleSeenNs = this.clock.idleNs();
    this.resume(nowNs);
    return nowNs;
  }

  /** False if the thread counts as waiting already. Waiting is no part of any candidate's time. */
  beginWait(): boolean {
    if (this.waitingSinceNs !== null) return false;
    this.waitingSinceNs = this.pay();
    this.account.advance(this.waitingSinceNs, NONE);
    return true;
  }

  /** A thread that another one `woke` was held up by that one's pauses, and must not pay twice. */
  endWait(woke: boolean): void {
    if (this.waitingSinceNs === null) return;
    const sleptNs = this.clock.nowNs() - this.waitingSinceNs;
    this.waitingSinceNs = null;
    this.waitedNs += sleptNs;
    this.credit(woke ? sleptNs : 0);
  }

  /** Another thread has ended a sleep of the event loop. */
  wokenInLoop(): void {
    const sleptNs = this.clock.idleNs() - this.idleSeenNs;
    this.idleSeenNs += sleptNs;
    this.credit(sleptNs);
  }

  /** What this thread owes now. It is negative after a pause that overshot. */
  owedNs(nowNs: number): number {
    return this.account.advance(nowNs, NONE);
  }

  /** This thread's CPU time, without that of its pauses. */
  ownCpuNs(): number {
    return this.clock.cpuNs() - this.pausesCpuNs;
  }

  /** The time spent waiting and idle, a wait that is still going on included. */
  asleepNs(nowNs: number): number {
    return this.waitedNs + nowNs - (this.waitingSinceNs ?? nowNs) + this.clock.idleNs();
  }

  /** At most the time slept: a thread's virtual clock cannot run backwards. */
  private credit(sleptNs: number): void {
    this.account.add(Math.max(0, Math.min(this.owedNs(this.clock.nowNs()), sleptNs)));
    this.pay();
  }

  private resume(nowNs: number): number {
    const selected = this.selected[0];
    this.running = selected !== NONE && this.depths[selected] > 0 ? selected : NONE;
    return this.account.advance(nowNs, this.running);
  }
}
