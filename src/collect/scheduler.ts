import { performance } from 'node:perf_hooks';
import { HeapClosedError, InvalidArgumentError, PolicyError } from '../base/errors.js';
import type { DueCallbacks } from '../heap/finalization.js';
import type { Pool } from '../heap/pool.js';
import type { AllocationHooks, Restorable, Store } from '../heap/store.js';
import { type CollectedHeap, CycleMachine, Phase } from './cycle.js';
import { DefinedCycleMachine } from './defined/cycle.js';
import { Ledger } from './ledger.js';
import type { Settings } from './options.js';
import { Pressure } from './pressure.js';
import type { Cycle } from './stats.js';
import { Turns } from './turns.js';
import { Waiters } from './waiters.js';

/** The mutator's work comes in slices of this length, with gaps that set its share of the time. */
const SLICE_MS = 0.1;
const SWEEP_GAP_MS = 0.4;
const MERGE_GAP_MS = 0.2;
/** A mark in steps gets half of the time, since the mutator pays for its barrier until it ends. */
const MARK_GAP_MS = 0.1;
/** This gap is short, since the pause must copy what is written after a preparation has ended. */
const PREPARE_GAP_MS = 0.1;
/** The time between polls of a marker or a clone that has not finished. */
const POLL_GAP_MS = 1;
/** An idle loop may give only a turn a millisecond, so a turn's slice is longer. */
const TURN_SLICE_MS = 0.4;
/** How long the mutator waits for the marker to answer the last few logged refs. */
const ANSWER_MS = 0.1;
const BLOCKED_POLL_MS = 2;

const NOTHING_TO_DO = 1 << 29;
/** During a cycle, safepoints that come this fast read the clock only now and then. */
const BRISK_MS = 0.1;
const BRISK_STRIDE = 15;

/**
 * What one safepoint, one slow allocation, one explicit collection or one turn of the event loop
 * does. Each is at most one pause. Finalization callbacks run inside it, the user's other code outside
 * it, and none inside `alloc`.
 */
export class Scheduler implements AllocationHooks, Restorable {
  /** Safepoints that may pass before one takes the slow path. */
  countdown = 0;
  readonly ledger: Ledger;
  readonly cycle: CycleMachine;

  private readonly store: Store;
  private readonly callbacks: DueCallbacks;
  private readonly pressure: Pressure;
  private readonly collects: boolean;
  private readonly turns = new Turns(() => this.turn());
  private readonly waiters = new Waiters();
  private nextSliceAtMs = -Infinity;
  private lastLookMs = -Infinity;

  constructor(
    heap: CollectedHeap,
    private readonly settings: Settings,
    private readonly announce: (cycle: Cycle) => void,
  ) {
    const { store, collector } = heap;
    this.store = store;
    this.callbacks = heap.callbacks;
    this.collects = collector.marks !== 'never';
    this.ledger = new Ledger(store, settings.collector);
    this.cycle = new (collector.definition ? DefinedCycleMachine : CycleMachine)(heap, this.ledger);
    store.hooks = this;
    store.cycle = this.cycle;
    if (collector.definition)
      (this.cycle as DefinedCycleMachine).create(collector.definition, settings.parameters);
    const concurrent = collector.marks === 'concurrently' || collector.image !== undefined;
    this.pressure = new Pressure(store, settings.policy, concurrent || store.onStore !== null);
    this.pressure.nurseryBytes = this.cycle.nurseryBytes;
    store.restorables.add(this);
  }

  get liveBytes(): number | null {
    return this.pressure.pacer.liveBytes;
  }

  /** The slow path of `heap.safepoint()`. */
  safepoint(): void {
    this.countdown = 0;
    this.checkUsable();
    this.pollPolicy();
    this.store.checkOpen();
    const urgent = this.isUrgent();
    let countdown = NOTHING_TO_DO;
    if (urgent || this.inFlight) {
      const nowMs = performance.now();
      if (urgent || this.sliceIsDue(nowMs)) this.pauseAtSafepoint(nowMs, this.workAtSafepoint);
      const brisk = nowMs - this.lastLookMs < BRISK_MS && this.inFlight;
      countdown = brisk && !this.isUrgent() && !this.sliceIsDue(nowMs) ? BRISK_STRIDE : 0;
      this.lastLookMs = nowMs;
    }
    if (!this.ledger.hasUnannounced && !this.callbacks.pending && !this.store.closed)
      this.countdown = countdown;
    this.settle();
  }

  makeRoom(pool: Pool, blocks: number): void {
    if (!this.collects) return;
    this.countdown = 0;
    if (blocks > 0) {
      if (this.inFlight) this.assist(pool, blocks);
      const { phase } = this.cycle;
      this.pressure.review(pool, blocks, phase === Phase.Idle || phase === Phase.Release);
    }
    // Like `countdown`, this makes the next safepoint take the slow path.
    if (this.settings.auto) this.turns.requestNext();
    this.requestTurns();
  }

  collectSync(): Cycle {
    this.checkUsable();
    if (!this.collects) return this.ledger.cycleOfNothing();
    this.countdown = 0;
    this.pressure.safepointPassed();
    let number = 0;
    this.pauseAtSafepoint(performance.now(), () => {
      this.collectNow('explicit');
      number = this.ledger.cycleNumber;
    });
    this.store.checkOpen();
    const cycle = this.ledger.unannounced.findLast((each) => each.number === number) as Cycle;
    this.settle();
    return cycle;
  }

  async collect(): Promise<Cycle> {
    this.checkUsable();
    if (!this.collects) return this.ledger.cycleOfNothing();
    const number = this.ledger.cycleNumber + 1;
    this.countdown = 0;
    this.pressure.safepointPassed();
    // First, so that nothing can throw between making a promise and seeing to its turns.
    this.turns.request(true, true);
    if (!this.inFlight) this.pause(performance.now(), () => this.startExplicit());
    return this.waiters.add(number);
  }

  /** If a cycle is in flight at the snapshot, the restored heap starts one. */
  save(): () => void {
    const { liveBytes } = this.ledger;
    const restorePressure = this.pressure.save(this.inFlight);
    return () => {
      restorePressure();
      this.ledger.liveBytes = liveBytes;
      this.requestTurns();
    };
  }

  /** Drops the cycle in flight, as a restore must do first. */
  cancelCycle(): void {
    this.countdown = 0;
    this.cycle.cancel();
  }

  close(): void {
    this.countdown = 0;
    this.cycle.abandon();
    this.ledger.close();
    this.waiters.rejectAll(new HeapClosedError());
    this.turns.cancel();
  }

  /** See `CycleMachine.beforeClone`. The clone drops the parent's timers and pending promises. */
  beforeClone(): () => void {
    const resumeCycle = this.cycle.beforeClone();
    return () => {
      resumeCycle();
      this.countdown = 0;
      this.turns.cancel();
      this.waiters.forget();
    };
  }

  private turn(): void {
    const { auto } = this.settings;
    try {
      if (auto) this.pollPolicyInTurn();
      if (this.store.closed) return;
      if (auto ? this.inFlight || this.isUrgent() : this.waiters.any) {
        const work = auto ? this.workAtSafepoint : this.workForWaiters;
        this.pauseAtSafepoint(performance.now(), () => work(TURN_SLICE_MS));
      }
    } catch (thrown) {
      if (!this.waiters.any) throw thrown;
      this.waiters.rejectAll(thrown);
    }
    this.settle();
  }

  private checkUsable(): void {
    this.store.checkOpen();
    if (this.cycle.inUserCode)
      throw new InvalidArgumentError("A collector's begin and step cannot pass a safepoint.");
  }

  private get inFlight(): boolean {
    return this.cycle.phase !== Phase.Idle;
  }

  private pollPolicy(): void {
    const { pressure } = this;
    pressure.safepointPassed();
    if (pressure.policyIsStale && !this.inFlight) pressure.consultPolicy();
  }

  /** A policy's error becomes a warning here, since nobody could catch it in a turn. */
  private pollPolicyInTurn(): void {
    try {
      this.pollPolicy();
    } catch (thrown) {
      if (!(thrown instanceof PolicyError)) throw thrown;
      process.emitWarning(thrown);
    }
  }

  /** Whether a safepoint has work that does not wait for its slice. */
  private isUrgent(): boolean {
    const { trigger, shortage } = this.pressure;
    if (shortage !== null || this.callbacks.any || (this.settings.stress && this.collects))
      return true;
    if (this.inFlight) return this.cycle.phase === Phase.Capture;
    return trigger !== null || this.waiters.needCycleAfter(this.ledger.cycleNumber);
  }

  private sliceIsDue(nowMs: number): boolean {
    const { cycle, pressure } = this;
    if (cycle.phase === Phase.Idle) return false;
    if (nowMs >= this.nextSliceAtMs) return true;
    return cycle.phase >= Phase.Sweep ? pressure.overdue : cycle.caughtUp || pressure.pacer.isOwed;
  }

  private pause(nowMs: number, work: () => void): void {
    const { cycle } = this;
    try {
      work();
    } finally {
      const endMs = this.ledger.endPause(nowMs, this.inFlight ? cycle.run.meter : null);
      this.nextSliceAtMs = endMs + this.gapMs();
    }
  }

  /** Finalization callbacks get a slice of the pause, or all run if it has started a cycle. */
  private pauseAtSafepoint(nowMs: number, work: () => void): void {
    const { callbacks, ledger } = this;
    const { cycleNumber } = ledger;
    this.pause(nowMs, () => {
      work();
      if (!callbacks.any) return;
      const endMs = ledger.cycleNumber === cycleNumber ? performance.now() + SLICE_MS : Infinity;
      // A callback may make another due, and that one the next, for ever.
      let left = callbacks.queue.length;
      do callbacks.runOne();
      while (--left > 0 && callbacks.any && performance.now() < endMs);
    });
  }

  private gapMs(): number {
    const { cycle } = this;
    if (cycle.phase === Phase.Prepare) return PREPARE_GAP_MS;
    if (cycle.markingInSteps) return MARK_GAP_MS;
    if (cycle.phase < Phase.Sweep || cycle.waiting) return POLL_GAP_MS;
    return cycle.merging ? MERGE_GAP_MS : SWEEP_GAP_MS;
  }

  private readonly workAtSafepoint = (sliceMs = SLICE_MS): void => {
    if (this.settings.stress) this.collectUnderStress();
    else if (!this.relieveShortage()) this.advance(sliceMs, this.pressure.trigger);
  };

  /** The minor cycle shows a fault in a write barrier, and the full one a missing root. */
  private collectUnderStress(): void {
    if (this.cycle.nurseryBytes < Infinity) this.collectNow('nursery');
    this.collectNow('stress');
  }

  /** Without `auto`, a turn serves a pending `collect()` and nothing else. */
  private readonly workForWaiters = (sliceMs: number): void => this.advance(sliceMs, null);

  private advance(sliceMs: number, trigger: Cycle['trigger'] | null): void {
    const { cycle } = this;
    if (!this.inFlight) {
      if (this.waiters.needCycleAfter(this.ledger.cycleNumber)) this.start('explicit');
      else if (trigger !== null) this.start(trigger);
    }
    if (this.inFlight) this.slice(sliceMs);
    if (cycle.phase === Phase.Capture) cycle.capture();
  }

  /** Inside `alloc`: slows it during a mark, sweeps ahead of it, and waits as a last resort. */
  private assist(pool: Pool, blocks: number): void {
    const { cycle, pressure } = this;
    const nowMs = performance.now();
    if (cycle.phase < Phase.Sweep) pressure.charge(pool, cycle.run.meter, nowMs);
    // The steps of a defined collector are the user's code, so they wait for a safepoint.
    if (cycle.markingInSteps) return;
    const mustSweep = cycle.phase === Phase.Sweep && pressure.sweepIsBehind(pool, cycle.run);
    const mustEnd = (pressure.late || pressure.minorIsLate(cycle.run)) && !cycle.waiting;
    if (!mustSweep && !mustEnd && !this.sliceIsDue(nowMs) && pool.canTake(blocks)) return;
    this.pauseInAlloc(nowMs, pool, blocks, mustSweep);
  }

  /** This is a method of its own so that only a pause allocates the closures. */
  private pauseInAlloc(nowMs: number, pool: Pool, blocks: number, mustSweep: boolean): void {
    this.pause(nowMs, () => {
      if (mustSweep) this.cycle.sweep(SLICE_MS);
      else this.slice(SLICE_MS);
      this.finish(false, true, () => pool.canTake(blocks));
    });
  }

  private slice(budgetMs: number): void {
    const { cycle, pressure } = this;
    const waitMs = pressure.pacer.takeDelayMs() || (cycle.caughtUp ? ANSWER_MS : 0);
    this.step(waitMs, budgetMs, pressure.overdue);
    if (pressure.overdue && cycle.waiting) cycle.sleep();
  }

  private step(waitMs: number, budgetMs: number, hurry: boolean): void {
    this.cycle.step(waitMs, budgetMs, hurry);
    if (!this.inFlight) this.pressure.cycleEnded(this.cycle.run, this.cycle.overlapsMutator);
  }

  /** Blocks until the cycle in flight ends, or `enough` says so, or only a safepoint can go on. */
  private finish(atSafepoint: boolean, hurry: boolean, enough?: () => boolean): void {
    const { cycle } = this;
    while (this.inFlight && !enough?.()) {
      if (cycle.phase === Phase.Sweep) cycle.sweep(SLICE_MS);
      else if (!atSafepoint && cycle.phase !== Phase.Mark) return;
      else if (cycle.phase <= Phase.Capture) cycle.capture();
      else this.step(BLOCKED_POLL_MS, BLOCKED_POLL_MS, hurry);
      if (cycle.waiting && cycle.phase === Phase.Release) cycle.sleep();
    }
  }

  private start(trigger: Cycle['trigger']): void {
    // A defined collector's step may have closed the heap in this very pause.
    this.store.checkOpen();
    this.cycle.start(trigger);
    this.pressure.cycleStarted();
  }

  /** Captures at once, unless that would copy a large heap in this pause. */
  private startExplicit(): void {
    const { cycle } = this;
    this.start('explicit');
    // A defined collector begins here, and may turn back to prepare a snapshot.
    if (cycle.phase === Phase.Capture) cycle.capture();
    if (cycle.phase === Phase.Prepare && cycle.mustCopyAhead) cycle.step(0, 0, false);
    else if (cycle.phase === Phase.Prepare) cycle.capture();
    if (cycle.phase === Phase.Capture) cycle.capture();
  }

  private startAndCapture(trigger: Cycle['trigger']): void {
    this.start(trigger);
    this.cycle.capture();
  }

  /** Finishes the cycle in flight, and then runs a whole new one. */
  private collectNow(trigger: Cycle['trigger']): void {
    this.finish(true, true);
    this.startAndCapture(trigger);
    this.finish(true, false);
    this.pressure.shortage = null;
  }

  /** Collects until allocation is out of the reserve. Returns false if there was no need. */
  private relieveShortage(): boolean {
    const { pressure } = this;
    const { shortage, isRelieved } = pressure;
    if (shortage === 'exhausted') {
      this.collectNow('exhaustion');
      return true;
    }
    const short = shortage === 'reserve' && !isRelieved();
    if (short) {
      this.finish(true, true, isRelieved);
      if (!isRelieved()) this.startAndCapture('exhaustion');
      this.finish(true, true, isRelieved);
    }
    pressure.shortage = null;
    return short;
  }

  /** Keeps turns coming exactly as long as they have something to do. */
  private requestTurns(): void {
    const { cycle, pressure, waiters } = this;
    const { trigger, shortage, policyIsStale } = pressure;
    const pending =
      this.inFlight ||
      this.ledger.hasUnannounced ||
      this.callbacks.pending ||
      trigger ||
      policyIsStale ||
      shortage;
    const isSweeping = cycle.phase >= Phase.Sweep && !cycle.waiting;
    const hasWork = isSweeping || cycle.markingInSteps || this.callbacks.any;
    if (waiters.any) this.turns.request(true, hasWork);
    else if (this.settings.auto && pending) this.turns.request(false, false);
    else this.turns.rest();
  }

  /** Announces ended cycles after a pause. A listener may throw, use the heap or close it. */
  private settle(): void {
    const { ledger } = this;
    ledger.recordEnded();
    // A cycle is announced once its callbacks have run.
    const isOver = !this.callbacks.pending;
    if (isOver) for (const cycle of ledger.unannounced) this.waiters.resolveUpTo(cycle);
    if (!this.store.closed) this.requestTurns();
    if (!isOver) return;
    for (let cycle = ledger.unannounced.shift(); cycle; cycle = ledger.unannounced.shift())
      this.announce(cycle);
  }
}
