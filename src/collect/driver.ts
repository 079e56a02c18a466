import { Layout } from '../base/layout.js';
import type { Pool } from '../heap/pool.js';
import { Budget } from './budget.js';
import type { CollectorName } from './collectors.js';
import { CycleMeter } from './cycle-meter.js';
import { type CycleContext, CycleRun } from './cycle-run.js';
import type { Ledger } from './ledger.js';
import { Pacing } from './pacing.js';
import type { Cycle } from './stats.js';

/** The mutator's work comes in slices of this length, with gaps that set its share of the time. */
export const SLICE_MS = 0.1;
const SWEEP_GAP_MS = 1.4;
const MERGE_GAP_MS = 0.2;
/** Between looks at a marker or a clone that has said nothing. */
const POLL_GAP_MS = 1;
/** How long the mutator waits for the marker to answer the last few logged refs. */
const ANSWER_MS = 0.1;
const BLOCKED_POLL_MS = 2;

/** Moves a heap from cycle to cycle. Every method that takes time runs inside a pause. */
export class Driver {
  run: CycleRun | null = null;
  /** The pacer wants a cycle. */
  due = false;
  /** Allocation has entered the reserve, or has failed: the next safepoint must make room. */
  shortage: 'reserve' | 'exhausted' | null = null;
  /** Whether the last slice could do nothing but wait. */
  waiting = false;
  readonly budget: Budget;

  private readonly pacing: Pacing;
  private shortPool: Pool | null = null;
  private nextSliceAtMs = -Infinity;
  /** The next cycle is so late that the mutator gives way until the one in flight has ended. */
  private overdue = false;

  constructor(
    private readonly context: CycleContext,
    private readonly name: CollectorName,
    private readonly ledger: Ledger,
  ) {
    const { store, collector } = context;
    this.budget = new Budget(store);
    this.pacing = new Pacing(
      this.budget,
      store.options.limitBytes,
      collector.marks === 'concurrently',
    );
  }

  /** At a safepoint, with no cycle in flight. */
  start(trigger: Cycle['trigger']): void {
    const { ledger, context } = this;
    const meter = new CycleMeter(
      ledger,
      context.store.memory,
      this.name,
      ++ledger.cycleNumber,
      trigger,
    );
    this.due = false;
    this.overdue = false;
    this.waiting = false;
    this.run = new CycleRun(context, meter);
    this.run.begin();
    this.pacing.captured();
  }

  /** Starts the cycle that is due, unless that can wait for a moment when the capture is quick. */
  startWhenQuiet(): void {
    const { native, handle } = this.context.store.memory;
    if (this.overdue || native.holdPager(handle)) this.start('pacer');
  }

  sliceIsDue(nowMs: number): boolean {
    const { run } = this;
    if (run?.state === 'marking' && (run.caughtUp || this.pacing.isOwed)) return true;
    return run !== null && (nowMs >= this.nextSliceAtMs || this.overdue);
  }

  /** One bounded step of the cycle in flight. Only a safepoint may fall back. */
  slice(budgetMs: number, atSafepoint: boolean): void {
    const { run } = this;
    if (run?.state === 'marking')
      run.poll(this.pacing.takeDelayMs() || (run.caughtUp ? ANSWER_MS : 0));
    else if (run?.state === 'sweeping') this.finishSlice(run, budgetMs, this.overdue);
    if (this.overdue && this.waiting) run?.nap();
    if (run?.state === 'failed' && atSafepoint) run.fallBack();
  }

  /** After a pause: leaves the mutator alone for a while. */
  rest(nowMs: number): void {
    const { run } = this;
    if (run?.state !== 'sweeping' || this.waiting) this.nextSliceAtMs = nowMs + POLL_GAP_MS;
    else this.nextSliceAtMs = nowMs + (run.merging ? MERGE_GAP_MS : SWEEP_GAP_MS);
  }

  /** Blocks until the cycle in flight ends, or `enough` says so, or only a safepoint can go on. */
  finish(atSafepoint: boolean, hurry: boolean, enough?: () => boolean): void {
    for (let { run } = this; run !== null && !enough?.(); { run } = this) {
      if (run.state === 'marking') {
        run.poll(BLOCKED_POLL_MS);
      } else if (run.state === 'failed') {
        if (!atSafepoint) return;
        run.fallBack();
      } else if (!run.swept) {
        run.sweep(SLICE_MS);
      } else {
        if (!atSafepoint) return;
        this.finishSlice(run, BLOCKED_POLL_MS, hurry);
        if (this.waiting) run.nap();
      }
    }
  }

  /** At a safepoint: a whole cycle of its own, after the one in flight. */
  collectNow(trigger: Cycle['trigger']): void {
    this.finish(true, true);
    this.start(trigger);
    this.finish(true, false);
    this.shortage = null;
  }

  /** At a safepoint: gets allocation out of the reserve, waiting if it must. False if it is out. */
  relieveShortage(): boolean {
    const { shortPool: pool, shortage } = this;
    this.shortage = null;
    if (shortage === 'exhausted') this.collectNow('exhaustion');
    if (shortage !== 'reserve' || pool === null) return shortage !== null;

    const reserveBytes = this.budget.reserve.bytes;
    const enough = (): boolean => this.budget.roomBytes(pool) >= reserveBytes;
    if (enough()) return false;
    this.finish(true, true, enough);
    if (!enough()) this.start('exhaustion');
    this.finish(true, true, enough);
    return true;
  }

  /** Inside `alloc`, during a cycle: whether `assist` has anything to do. */
  needsAssist(pool: Pool, blocks: number, nowMs: number): boolean {
    const { run } = this;
    if (run?.state === 'marking') this.pacing.charge(run, pool, nowMs);
    if ((this.due && !this.waiting) || this.needsSweep(pool)) return true;
    return this.sliceIsDue(nowMs) || !pool.canTake(blocks);
  }

  /** Slows allocation while marking, sweeps ahead of it afterwards, and waits as a last resort. */
  assist(pool: Pool, blocks: number): void {
    if (this.needsSweep(pool)) this.run?.sweep(SLICE_MS);
    else this.slice(SLICE_MS, false);
    if (!pool.canTake(blocks)) this.finish(false, true, () => pool.canTake(blocks));
  }

  /** Inside `alloc`, last: notes what the next safepoint has to do. */
  review(pool: Pool, blocks: number): void {
    const bytes = blocks * Layout.BlockBytes;
    const { budget, run } = this;
    if (!pool.canTake(blocks)) {
      this.shortage = 'exhausted';
      this.shortPool = pool;
    }
    if (blocks === 1 && this.context.store.claimedBytes < pool.calmUntilBytes) return;
    budget.measureRate();
    budget.reserve.expect(bytes);
    // In a heap that is all but full, a cycle right after another would free nothing.
    if (budget.sinceCaptureBytes + bytes < 1.5 * Layout.BlockBytes) return;

    const lateness = run === null || run.swept ? this.pacing.lateness(pool, bytes) : 0;
    const inReserve = budget.spareBytes(pool) < bytes;
    this.due ||= lateness > 0;
    this.overdue ||= lateness > 0.5;
    if (inReserve) this.shortage ??= 'reserve';
    if (inReserve || lateness > 0) this.shortPool = pool;
    if (run === null) this.postponeReview(pool, bytes);
  }

  /** A review makes garbage on V8's heap, so far from a cycle it is done only now and then. */
  private postponeReview(pool: Pool, bytes: number): void {
    const { claimedBytes, options } = this.context.store;
    const calmBytes = options.limitBytes / 256;
    const aheadBytes = bytes + 2 * calmBytes;
    if (this.pacing.lateness(pool, aheadBytes) <= 0 && this.budget.spareBytes(pool) > aheadBytes)
      pool.calmUntilBytes = claimedBytes + calmBytes;
  }

  private needsSweep(pool: Pool): boolean {
    const { run } = this;
    return run?.state === 'sweeping' && !run.swept && this.pacing.sweepIsBehind(run, pool);
  }

  private finishSlice(run: CycleRun, budgetMs: number, hurry: boolean): void {
    this.waiting = !run.finishSlice(budgetMs, hurry);
    if (run.state !== 'done') return;
    this.run = null;
    this.pacing.cycleEnded(run);
    this.budget.cycleEnded(this.shortPool);
    if (this.shortage === null && !this.due) this.shortPool = null;
    this.ledger.runEnded(run);
  }
}
