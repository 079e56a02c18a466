import { performance } from 'node:perf_hooks';
import { HeapClosedError } from '../base/errors.js';
import type { Pool } from '../heap/pool.js';
import type { CollectorHooks, Store } from '../heap/store.js';
import { CycleMeter } from './cycle-meter.js';
import type { CycleContext } from './cycle-run.js';
import { Driver, SLICE_MS } from './driver.js';
import { Ledger } from './ledger.js';
import type { Settings } from './options.js';
import type { Cycle } from './stats.js';
import { Turns } from './turns.js';

interface Waiter {
  /** The first cycle that is captured after the call. */
  readonly cycle: number;
  resolve(cycle: Cycle): void;
  reject(error: unknown): void;
}

const NOTHING_TO_DO = 1 << 29;
/** During a cycle, safepoints that come this fast read the clock only now and then. */
const BRISK_MS = 0.1;
const BRISK_STRIDE = 15;
/** An idle loop may give only a turn a millisecond, so a turn's slice is longer. */
const TURN_SLICE_MS = 0.4;

/**
 * The ways into the collector: safepoints, allocation, explicit collections and event-loop turns.
 * Each is at most one pause. User code runs only after it, and never inside `alloc`.
 */
export class Scheduler implements CollectorHooks {
  /** Safepoints that may pass before one takes the slow path. */
  countdown = 0;
  readonly ledger: Ledger;
  readonly driver: Driver;

  private readonly store: Store;
  private readonly collects: boolean;
  private readonly turns = new Turns(() => this.turn());
  private readonly waiters: Waiter[] = [];
  private lastLookMs = -Infinity;

  constructor(
    context: CycleContext,
    private readonly settings: Settings,
    private readonly announce: (cycle: Cycle) => void,
  ) {
    this.store = context.store;
    this.collects = context.collector.marks !== 'never';
    this.ledger = new Ledger(this.store);
    this.driver = new Driver(context, settings.collector, this.ledger);
  }

  /** The slow path of `heap.safepoint()`. */
  safepoint(): void {
    const { driver } = this;
    this.countdown = 0;
    this.store.checkOpen();
    driver.budget.safepointPassed();
    const urgent = this.isUrgent();
    if (urgent || driver.run !== null) {
      const nowMs = performance.now();
      if (urgent || driver.sliceIsDue(nowMs)) this.pause(nowMs, this.workAtSafepoint);
      if (!this.isUrgent() && !driver.sliceIsDue(nowMs) && nowMs - this.lastLookMs < BRISK_MS)
        this.countdown = BRISK_STRIDE;
      this.lastLookMs = nowMs;
    } else {
      this.countdown = NOTHING_TO_DO;
    }
    this.settle();
  }

  makeRoom(pool: Pool, blocks: number): void {
    if (!this.collects) return;
    const { driver } = this;
    this.countdown = 0;
    if (blocks > 0) {
      const nowMs = driver.run === null ? 0 : performance.now();
      if (driver.run !== null && driver.needsAssist(pool, blocks, nowMs))
        this.assist(pool, blocks, nowMs);
      driver.review(pool, blocks);
    }
    // Like `countdown`, this makes the next safepoint take the slow path.
    if (this.settings.auto) this.turns.requestNext();
    this.requestTurn(this.isUrgent());
  }

  shade(ref: number): void {
    this.driver.run?.shade(ref);
  }

  overwritten(ref: number): void {
    this.driver.run?.overwritten(ref);
  }

  collectSync(): Cycle {
    this.store.checkOpen();
    if (!this.collects) return this.idleCycle();
    this.driver.budget.safepointPassed();
    this.pause(performance.now(), () => this.driver.collectNow('explicit'));
    const cycle = this.ledger.unannounced.at(-1) as Cycle;
    this.settle();
    return cycle;
  }

  async collect(): Promise<Cycle> {
    this.store.checkOpen();
    if (!this.collects) return this.idleCycle();
    const cycle = this.ledger.cycleNumber + 1;
    this.driver.budget.safepointPassed();
    if (this.driver.run === null)
      this.pause(performance.now(), () => this.driver.start('explicit'));
    return new Promise((resolve, reject) => {
      this.waiters.push({ cycle, resolve, reject });
      this.countdown = 0;
      this.requestTurn(true);
    });
  }

  close(): void {
    this.countdown = 0;
    this.turns.cancel();
    this.driver.run = null;
    this.ledger.unannounced.length = 0;
    this.rejectWaiters(new HeapClosedError());
  }

  /** Whether a safepoint has work that does not wait for its slice. */
  private isUrgent(): boolean {
    const { run, due, shortage } = this.driver;
    if (shortage !== null || (this.settings.stress && this.collects)) return true;
    return run === null ? due || this.isRequested() : run.state === 'failed';
  }

  private isRequested(): boolean {
    return (this.waiters.at(-1)?.cycle ?? 0) > this.ledger.cycleNumber;
  }

  private readonly workAtSafepoint = (sliceMs = SLICE_MS): void => {
    const { driver } = this;
    if (this.settings.stress) driver.collectNow('stress');
    else if (driver.relieveShortage()) return;
    else if (driver.run !== null) driver.slice(sliceMs, true);
    else if (this.isRequested()) driver.start('explicit');
    else if (driver.due) driver.startWhenQuiet();
  };

  private assist(pool: Pool, blocks: number, nowMs: number): void {
    this.pause(nowMs, () => this.driver.assist(pool, blocks));
  }

  private turn(): void {
    const { driver } = this;
    try {
      if (this.settings.auto) {
        driver.budget.safepointPassed();
        const busy = driver.run !== null || this.isUrgent();
        if (busy) this.pause(performance.now(), () => this.workAtSafepoint(TURN_SLICE_MS));
      } else if (this.waiters.length > 0) {
        this.pause(performance.now(), () => this.workForWaiters());
      }
    } catch (thrown) {
      if (this.waiters.length === 0) throw thrown;
      this.rejectWaiters(thrown);
    }
    this.settle();
  }

  /** Without `auto`, a turn serves a pending `collect()` and nothing else. */
  private workForWaiters(): void {
    if (this.driver.run !== null) this.driver.slice(TURN_SLICE_MS, true);
    else if (this.isRequested()) this.driver.start('explicit');
  }

  private pause(nowMs: number, work: () => void): void {
    this.ledger.beginPause(nowMs);
    try {
      work();
    } finally {
      this.driver.rest(this.ledger.endPause(this.driver.run));
    }
  }

  private requestTurn(wanted: boolean): void {
    const { run, waiting } = this.driver;
    const awaited = this.waiters.length > 0;
    const pending = wanted || run !== null || this.ledger.unannounced.length > 0;
    if (!awaited && !(this.settings.auto && pending)) return;
    this.turns.request(awaited, run?.state !== 'marking' && !waiting);
  }

  /** After a safepoint's pause. A listener may throw, or use the heap, or close it. */
  private settle(): void {
    const { unannounced } = this.ledger;
    this.requestTurn(this.driver.due);
    for (let cycle = unannounced.shift(); cycle; cycle = unannounced.shift()) {
      while (this.waiters.length > 0 && this.waiters[0].cycle <= cycle.number) {
        this.waiters.shift()?.resolve(cycle);
      }
      this.announce(cycle);
    }
  }

  private rejectWaiters(error: unknown): void {
    for (const waiter of this.waiters.splice(0)) waiter.reject(error);
  }

  /** The answer of `none` to a collection: it keeps everything. */
  private idleCycle(): Cycle {
    const { store, ledger } = this;
    const meter = new CycleMeter(ledger, store.memory, this.settings.collector, 0, 'explicit');
    meter.sampleMemory();
    meter.ended();
    const liveObjects = store.pools.reduce((sum, pool) => sum + pool.allocatedObjects, 0);
    return meter.record({
      liveObjects,
      liveBytes: store.usedBytes,
      freedObjects: 0,
      freedBytes: 0,
    });
  }
}
