// The cycle of a collector that is written in TypeScript. It differs from ../cycle.ts in two steps.
//
//   2. Capture   The collector's `begin` runs. If it asks for a snapshot, the cycle goes back to 1,
//                and the back end does the rest.
//   3. Mark      Its `step` runs at each safepoint's slice, and never inside `alloc`. New objects are
//                marked. Once a step returns true, the same pause resolves the weak maps.
//
// A step that fails or is interrupted may have lost work, so the cycle then marks afresh, in place.
import { performance } from 'node:perf_hooks';
import { InvalidArgumentError, messageOf, type VerificationError } from '../../base/errors.js';
import { Layout } from '../../base/layout.js';
import type { Ref } from '../../base/ref.js';
import { hasBit } from '../../heap/bits.js';
import { isObject } from '../../heap/checks.js';
import { ALL_SWEPT } from '../../heap/store.js';
import { Sweeper } from '../../heap/sweeper.js';
import type { MarkReport } from '../../native/heap.js';
import { nativeSystem } from '../../native/system.js';
import type { Fallback } from '../../trace/cycle.js';
import { CycleMachine, Phase } from '../cycle.js';
import {
  type CollectorDefinition,
  type CollectorHeap,
  type CollectorHooks,
  checkHooks,
  mustBe,
} from './definition.js';
import { SteppedMarks } from './stepped-marks.js';
import { StickySweeper } from './sticky-sweeper.js';
import { findUnmarked } from './unmarked.js';

/** The budget of the step that follows `begin` in the same pause. */
const FIRST_STEP_MS = 0.2;
/** A mark that ends in its first pause, and takes longer than this, has stopped the world. */
const LONG_STEP_MS = 1;
/** A mark has stalled once it has done no work for both this long and this many steps. */
const STALL_MS = 3000;
const STALL_STEPS = 1000;
/** Work beyond this much for each granule in use is taken for a loop, and no longer counts. */
const MOST_WORK_PER_GRANULE = 4;

const INTERRUPTED: Fallback = {
  code: 'ERR_COLLECTOR_FAILED',
  message: "The collector's step was interrupted by an exception.",
};

/** A class holds the getter: V8 makes a literal with one a hash table, which slows the barrier. */
class MarkingFlag {
  readonly #cycle: CycleMachine;

  constructor(cycle: CycleMachine) {
    this.#cycle = cycle;
  }

  get marking(): boolean {
    return this.#cycle.markingInSteps;
  }
}

export class DefinedCycleMachine extends CycleMachine {
  private hooks!: CollectorHooks;
  private readonly marks = new SteppedMarks(this.heap);
  /** Non-null while marks are kept from one cycle to the next. The StickySweeper fills it. */
  private oldObjects: Uint16Array | null = null;
  /** What weak refs have handed out during a snapshot's mark: spared, and yet sure to be marked. */
  private readonly shaded = new Set<number>();
  /** What the collector's code has thrown, until a cycle has fallen back for it. */
  private hasThrown = false;
  private thrown: unknown;

  // These describe the cycle in flight.
  private begun: CycleMachine['run'] | null = null;
  private keepsMarks = false;
  private wantsSnapshot: boolean | null = null;
  /** Set during a step, and left set by an exception that ends one early. */
  private isInterrupted = false;
  private pauses = 0;
  private cpuNs = 0;
  private progress = { work: 0, atMs: 0, idleSteps: 0, mostWork: 0 };

  /** Makes the collector. Call it before any accessor is made, since those capture the barrier. */
  create(definition: CollectorDefinition, parameters: Record<string, number>): void {
    const hooks = checkHooks(definition.create(this.view(), parameters));
    this.hooks = hooks;
    this.nurseryBytes = hooks.nurseryBytes ?? Infinity;
    if (hooks.onStore === undefined) return;
    const barrier = hooks as Required<CollectorHooks>;
    this.store.onStore = (holder, oldRef, newRef) => {
      try {
        barrier.onStore(holder as Ref, oldRef as Ref, newRef as Ref);
      } catch (thrown) {
        this.thrown = thrown;
        this.hasThrown = true;
      }
    };
  }

  private view(): CollectorHeap {
    const { store, marks, shaded } = this;
    const { marks: bits, spared } = store.memory;
    const require = (holds: boolean, rule: string): void => {
      if (!holds) throw new InvalidArgumentError(rule);
    };
    // A barrier calls `isMarked` at every store, so its usual path is kept small enough to inline.
    const isMarkedInMark = (ref: Ref): boolean => {
      if (this.run.markedBy === 'steps') return hasBit(bits, ref);
      return isObject(store, ref) && (!hasBit(spared, ref) || (shaded.size > 0 && shaded.has(ref)));
    };
    const methods: Omit<CollectorHeap, 'marking'> = {
      mark: (ref) => {
        if (this.markingInSteps) return marks.mark(ref);
        require(!(this.marking && this.keepsMarks), 'mark cannot be called during a snapshot');
        return this.oldObjects !== null && marks.mark(ref);
      },
      isMarked: (ref) =>
        this.phase === Phase.Mark ? isMarkedInMark(ref) : ((bits[ref >>> 5] >> ref) & 1) === 1,
      forEachRoot: (visit) => marks.forEachRoot(visit),
      forEachRef: (holder, visit) => marks.forEachRef(holder, visit),
      trace: (refs, budgetMs = Infinity) => {
        require(this.markingInSteps, 'trace can be called only while heap.marking');
        require(budgetMs >= -Infinity, "trace's budget must be a number of milliseconds");
        return marks.trace(refs, budgetMs);
      },
      keepMarks: () => {
        require(this.inUserCode, 'keepMarks can be called only in begin or step');
        require(store.onStore !== null, 'keepMarks needs a write barrier, onStore');
        this.keepsMarks = true;
      },
      markSnapshot: () => {
        require(this.wantsSnapshot !== null, 'markSnapshot can be called only in begin');
        require(this.heap.collector.image !== undefined, 'markSnapshot needs snapshots: true');
        this.wantsSnapshot = true;
      },
    };
    return Object.freeze(Object.assign(new MarkingFlag(this), methods));
  }

  override get overlapsMutator(): boolean {
    const { markedBy, meter } = this.run;
    return markedBy !== 'steps' || this.pauses > 1 || meter.stepMs.mark < LONG_STEP_MS;
  }

  protected override get firstPhase(): Phase {
    return Phase.Capture;
  }

  override capture(): void {
    if (this.begun !== this.run) this.begin();
    else super.capture();
    if (this.phase === Phase.Capture) super.capture();
  }

  private begin(): void {
    const { run, store } = this;
    this.begun = run;
    run.tried = true;
    run.meter.begin('capture');
    store.retireRuns();
    // Whatever the collector would do, a heap that is out of room must lose all its garbage.
    if (run.meter.trigger === 'exhaustion') this.dropKeptMarks();
    this.marks.reset();
    this.shaded.clear();
    const mostWork = MOST_WORK_PER_GRANULE * Layout.BlockGranules * store.usedBlocks;
    this.progress = { work: 0, atMs: performance.now(), idleSteps: 0, mostWork };
    this.keepsMarks = false;
    this.pauses = 0;
    this.cpuNs = 0;
    this.isInterrupted = true;
    run.markedBy = 'steps';
    store.sweepCursor = 0;
    this.phase = Phase.Mark;
    this.markFor(FIRST_STEP_MS, false);
  }

  /** Time that the mutator would spend waiting for another marker goes into marking instead. */
  override step(waitMs: number, budgetMs: number, hurry: boolean): void {
    if (!this.markingInSteps) {
      super.step(waitMs, budgetMs, hurry);
    } else if (this.isInterrupted) {
      this.fallBack(INTERRUPTED);
    } else {
      this.isInterrupted = true;
      this.markFor(waitMs + budgetMs, waitMs > 0);
    }
  }

  /** One pause's share of the mark. With `repeat`, steps follow each other until it is used up. */
  private markFor(budgetMs: number, repeat: boolean): void {
    const { run } = this;
    const deadlineMs = run.meter.begin('mark') + budgetMs;
    const startCpuNs = nativeSystem().threadCpuNs();
    let outcome: 'complete' | 'snapshot' | 'unfinished' = 'unfinished';
    try {
      this.inUserCode = true;
      if (!this.hasThrown) {
        if (this.pauses++ === 0 && this.callBegin()) outcome = 'snapshot';
        else if (this.callStep(deadlineMs, repeat)) outcome = 'complete';
      }
    } catch (thrown) {
      this.thrown = thrown;
      this.hasThrown = true;
    } finally {
      this.inUserCode = false;
      this.wantsSnapshot = null;
    }
    this.cpuNs += nativeSystem().threadCpuNs() - startCpuNs;
    run.meter.end();
    // The collector's code may have closed or restored the heap.
    if (this.phase !== Phase.Mark) return;
    if (this.hasThrown) this.fail();
    else if (outcome === 'complete') this.acceptMarks();
    else if (outcome === 'snapshot') this.prepareSnapshot();
    else this.isInterrupted = false;
  }

  /** Returns true if the collector has asked for a snapshot. */
  private callBegin(): boolean {
    const { number, trigger } = this.run.meter;
    this.wantsSnapshot = false;
    this.hooks.begin({ number, trigger });
    const { wantsSnapshot } = this;
    this.wantsSnapshot = null;
    return wantsSnapshot;
  }

  /** Returns true if the mark is complete. */
  private callStep(deadlineMs: number, repeat: boolean): boolean {
    const { hooks, marks } = this;
    // Without a barrier, the program must not run before the mark is complete.
    const endMs = this.store.onStore === null ? Infinity : deadlineMs;
    // What weak refs have handed out is traced as the mark goes, whether the collector traces or not.
    marks.trace([], (deadlineMs - performance.now()) / 2);
    for (let nowMs = performance.now(); this.phase === Phase.Mark; ) {
      const isComplete: unknown = hooks.step(Math.max(endMs - nowMs, 0));
      if (typeof isComplete !== 'boolean') throw mustBe('true or false', 'answer', isComplete);
      if (isComplete) {
        marks.complete();
        return true;
      }
      nowMs = performance.now();
      this.checkProgress(nowMs);
      if (endMs < Infinity && (!repeat || nowMs >= endMs)) break;
    }
    return false;
  }

  private checkProgress(nowMs: number): void {
    const { progress } = this;
    const work = Math.min(this.marks.work, progress.mostWork);
    if (work > progress.work) Object.assign(progress, { work, atMs: nowMs, idleSteps: 0 });
    else if (++progress.idleSteps > STALL_STEPS && nowMs - progress.atMs > STALL_MS)
      throw new Error('its steps made no progress for 3 s.');
  }

  private fail(): void {
    const { thrown } = this;
    // If the calls below throw, `isInterrupted` still makes this cycle fall back.
    this.hasThrown = false;
    this.thrown = undefined;
    this.fallBack({
      code: INTERRUPTED.code,
      message: `The collector failed: ${messageOf(thrown)}`,
    });
  }

  private prepareSnapshot(): void {
    const { run, store } = this;
    store.sweepCursor = ALL_SWEPT;
    this.phase = Phase.Capture;
    this.oldObjects = null;
    store.clearMarks();
    run.meter.captureIsToCome();
    run.tried = false;
    if (this.concurrent) this.phase = Phase.Prepare;
  }

  override shade(ref: number): void {
    if (this.markingInSteps) {
      this.marks.shade(ref);
    } else {
      if (!hasBit(this.store.memory.spared, ref)) this.shaded.add(ref);
      super.shade(ref);
    }
  }

  protected override findMismatch(): VerificationError | undefined {
    if (this.run.markedBy !== 'steps') return super.findMismatch();
    return this.heap.verify ? findUnmarked(this.heap.outline(), this.run.meter.number) : undefined;
  }

  /** The marks of a fallback are not kept, since the collector's own records may then be wrong. */
  protected override acceptMarks(): void {
    const { run, store } = this;
    const keeps = this.keepsMarks && run.markedBy !== 'mutator';
    const oldObjects = keeps ? (this.oldObjects ?? new Uint16Array(store.blockPool.length)) : null;
    run.sweeper = oldObjects ? new StickySweeper(store, oldObjects) : new Sweeper(store);
    this.oldObjects = oldObjects;
    super.acceptMarks();
  }

  protected override markReport(): MarkReport {
    if (this.run.markedBy !== 'steps') return super.markReport();
    const thread = { tid: 0, cpuMs: this.cpuNs / 1e6, worklistBytes: this.marks.worklistBytes };
    const markMs = this.run.meter.stepMs.mark;
    return { ...super.markReport(), threads: [thread], markMs };
  }

  protected override get hasMarks(): boolean {
    return super.hasMarks || this.oldObjects !== null;
  }

  override cancel(): void {
    super.cancel();
    this.dropKeptMarks();
  }

  private dropKeptMarks(): void {
    if (this.oldObjects !== null) this.store.clearMarks();
    this.oldObjects = null;
  }
}
