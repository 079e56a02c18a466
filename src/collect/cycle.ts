// The state machine of a cycle. Only it and its subclass in defined/ change the phase.
//
//   1. Prepare   The back end gets ready while the mutator runs. Any safepoint may cut it short.
//   2. Capture   At a safepoint. Runs are retired, so every later object is allocated as spared.
//   3. Mark      A marker runs until the mutator accepts a completion record for the whole log.
//                If the marker fails, the cycle goes back to 2 and marks in place there.
//   4. Sweep     The mutator sweeps in slices. Meanwhile the clone is reaped, or the image merged.
//   5. Release   The rest of the image is released, and then empty chunks go back to the OS.
//
// Only a capture looks at the roots. Every other step is safe inside `alloc`.
//
// Any call can throw, if only a stack overflow: even one of `Math.min` or `push`. So can any turn of
// a loop. A step therefore makes its calls first and commits with plain assignments, and all that
// comes before them can be run again.
import { performance } from 'node:perf_hooks';
import { messageOf, type VerificationError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import { MiB } from '../base/sizes.js';
import type { DueCallbacks } from '../heap/finalization.js';
import type { HeapOutline } from '../heap/image.js';
import { ALL_SWEPT, type MarkHooks, type Store } from '../heap/store.js';
import { Sweeper } from '../heap/sweeper.js';
import { Trimmer } from '../heap/trimmer.js';
import { type MarkReport, Release, type UsedSizes } from '../native/heap.js';
import type { Fallback } from '../trace/cycle.js';
import type { Collector } from './collectors.js';
import type { CycleWork, Ledger } from './ledger.js';
import { MarkLog } from './mark-log.js';
import type { MarkedBy } from './meter.js';
import type { Cycle } from './stats.js';
import { Verifier } from './verifier.js';

export const enum Phase {
  Idle,
  Prepare,
  Capture,
  Mark,
  Sweep,
  Release,
}

/** What a cycle needs of its heap. */
export interface CollectedHeap {
  readonly store: Store;
  readonly callbacks: DueCallbacks;
  readonly collector: Collector;
  readonly verify: boolean;
  usedSizes(): UsedSizes;
  outline(): HeapOutline;
}

interface Run extends CycleWork {
  /** Null in a minor cycle: those come too often to tell which chunks stay empty. */
  readonly trimmer: Trimmer | null;
  markedBy: MarkedBy;
  /** The back end has been asked for an image, which it must release. */
  hasImage: boolean;
  verifier: Verifier | null;
  /** A mark has been started. If the cycle must capture again, its marks are worthless. */
  tried: boolean;
  markerStopped: boolean;
  imageReleased: boolean;
}

const INTERRUPTED: Fallback = {
  code: 'ERR_CAPTURE_FAILED',
  message: 'The capture was interrupted by an exception.',
};
/** Blocks swept between readings of the clock: a few microseconds of work. */
const BLOCKS_PER_STEP = 16;
/** A heap this small is copied to its mirror in about a millisecond. */
const FEW_BLOCKS = (4 * MiB) / Layout.BlockBytes;
const CANCEL_SLICE_MS = 1000;
const SLEEP_MS = 0.02;

export class CycleMachine implements MarkHooks {
  phase = Phase.Idle;
  /** The cycle in flight, or else the last one. */
  run!: Run;
  /** Whether the last step after the mark could do nothing but wait for another thread. */
  waiting = false;
  /** Whether a defined collector's `begin` or `step` is running. */
  inUserCode = false;
  /** A minor cycle is due each time that this much has been allocated. */
  nurseryBytes = Infinity;
  protected readonly store: Store;
  /** Whether the back end can mark while the mutator runs. */
  protected concurrent: boolean;
  /** Whether a mark in place is the collector's usual way, and no fallback. */
  private expectsInPlace: boolean;

  constructor(
    protected readonly heap: CollectedHeap,
    private readonly ledger: Ledger,
  ) {
    this.store = heap.store;
    const { marks, image } = heap.collector;
    this.concurrent = marks === 'concurrently' || image !== undefined;
    this.expectsInPlace = marks === 'in-place';
  }

  get marking(): boolean {
    return this.phase === Phase.Mark;
  }

  get markingInSteps(): boolean {
    return this.phase === Phase.Mark && this.run.markedBy === 'steps';
  }

  /** Whether the collector lets the mutator run during a mark, to judge by the last cycle. */
  get overlapsMutator(): boolean {
    return this.concurrent;
  }

  protected get firstPhase(): Phase {
    return this.concurrent ? Phase.Prepare : Phase.Capture;
  }

  /** Whether the mark bits hold anything that a clone of the process would need. */
  protected get hasMarks(): boolean {
    return this.phase === Phase.Sweep;
  }

  /** Whether the next step is likely to find the mark complete. */
  get caughtUp(): boolean {
    return this.phase === Phase.Mark && this.run.hasImage && this.run.log.caughtUp;
  }

  /** Whether the next step is a slice of a merge. */
  get merging(): boolean {
    const { phase, run, heap } = this;
    return phase >= Phase.Sweep && !run.imageReleased && heap.collector.sharedArena === true;
  }

  /** Whether a capture that came unprepared would be a long pause. */
  get mustCopyAhead(): boolean {
    return this.heap.collector.image === 'mirror' && this.store.usedBlocks > FEW_BLOCKS;
  }

  /** Starts a cycle. No other may be in flight. */
  start(trigger: Cycle['trigger']): void {
    const { store, ledger, firstPhase } = this;
    const meter = ledger.nextMeter(trigger);
    this.run = {
      meter,
      log: new MarkLog(store, meter.number),
      sweeper: new Sweeper(store),
      trimmer: trigger === 'nursery' ? null : new Trimmer(store, trigger === 'explicit'),
      markedBy: 'marker',
      hasImage: false,
      verifier: null,
      tried: false,
      markerStopped: false,
      imageReleased: false,
    };
    ledger.cycleNumber = meter.number;
    this.waiting = false;
    this.phase = firstPhase;
  }

  /**
   * Takes a bounded step in any phase but Capture. Before the sweep it may wait for `waitMs`, and
   * from then on it works for about `budgetMs`. `hurry` skips what is only an optimisation.
   */
  step(waitMs: number, budgetMs: number, hurry: boolean): void {
    if (this.phase === Phase.Prepare) this.prepare(waitMs);
    else if (this.phase === Phase.Mark) this.awaitMark(waitMs);
    else if (this.phase >= Phase.Sweep) this.sweepOrRelease(budgetMs, hurry);
  }

  private prepare(waitMs: number): void {
    const { native, handle } = this.store.memory;
    if (native.prepareCapture(handle, this.heap.usedSizes())) this.phase = Phase.Capture;
    else if (waitMs > 0) this.sleep(waitMs);
  }

  /** Captures the heap. Call it only at a safepoint, in the phase Prepare or Capture. */
  capture(): void {
    this.phase = Phase.Capture;
    if (this.concurrent && !this.run.tried) this.startMarker();
    if (this.phase === Phase.Capture) this.markInPlace();
  }

  private startMarker(): void {
    const { run, store } = this;
    const { native, handle } = store.memory;
    run.hasImage = true;
    run.markedBy = 'marker';
    run.meter.begin('capture');
    native.stopPreparing(handle);
    const usedSizes = this.beginCapture();
    run.tried = true;
    try {
      native.captureHeap(handle, usedSizes, run.meter.number);
      store.sweepCursor = 0;
      this.phase = Phase.Mark;
    } catch (thrown) {
      const message = `The capture failed: ${messageOf(thrown)}.`;
      run.meter.fellBack({ code: 'ERR_CAPTURE_FAILED', message });
    }
    native.resumePager(handle);
    run.meter.end();
  }

  private markInPlace(): void {
    const { run, store } = this;
    const { native, handle } = store.memory;
    // The meter keeps its first cause, so this one counts only if an exception lost the real one.
    if (!this.expectsInPlace) run.meter.fellBack(INTERRUPTED);
    run.markedBy = 'mutator';
    run.meter.begin('capture');
    if (run.tried) {
      native.abandonMarker(handle);
      store.clearMarks();
      run.log = new MarkLog(store, run.meter.number);
    }
    const usedSizes = this.beginCapture();
    run.tried = true;
    run.meter.begin('mark');
    native.markInPlace(handle, usedSizes, run.meter.number);
    run.meter.end();
    this.acceptMarks();
  }

  private beginCapture(): UsedSizes {
    const { store, heap } = this;
    store.retireRuns();
    this.run.verifier = heap.verify ? new Verifier(store, heap.outline()) : null;
    return heap.usedSizes();
  }

  shade(ref: number): void {
    const { log, verifier } = this.run;
    if (log.shade(ref) && verifier !== null) verifier.shaded[verifier.shaded.length] = ref;
    verifier?.trace();
  }

  overwritten(ref: number): void {
    this.run.log.overwritten(ref);
  }

  private awaitMark(waitMs: number): void {
    const { log, meter } = this.run;
    const { native, handle } = this.store.memory;
    if (waitMs > 0 && !log.isComplete()) {
      meter.begin('wait');
      native.awaitMarker(handle, meter.number, waitMs);
      meter.end();
    }
    if (log.isComplete()) {
      this.acceptMarks();
    } else {
      const failure = native.markerFailure(handle);
      if (failure !== null) this.fallBack(failure);
    }
  }

  protected findMismatch(): VerificationError | undefined {
    return this.run.verifier?.compare(this.run.meter.number);
  }

  protected acceptMarks(): void {
    const { run } = this;
    const mismatch = this.findMismatch();
    if (mismatch !== undefined) {
      this.fallBack({ code: 'ERR_VERIFICATION', message: mismatch.message });
      throw mismatch;
    }
    run.verifier = null;
    this.store.sweepCursor = 0;
    this.phase = Phase.Sweep;
    run.meter.marked();
    this.stopMarker();
  }

  /** Drops a failed mark. Nothing is condemned, so nothing is spared until the next capture. */
  protected fallBack(failure: Fallback): void {
    const { native, handle } = this.store.memory;
    this.run.meter.fellBack(failure);
    this.store.sweepCursor = ALL_SWEPT;
    this.phase = Phase.Capture;
    native.abandonMarker(handle);
  }

  private stopMarker(): void {
    const { native, handle } = this.store.memory;
    native.stopMarker(handle);
    native.resumePager(handle);
    this.run.markerStopped = true;
  }

  private sweepOrRelease(budgetMs: number, hurry: boolean): void {
    const { run } = this;
    this.waiting = false;
    // The merge comes first: until it ends, writes go on copying pages.
    if (!run.imageReleased && this.releaseImage(budgetMs, hurry) === Release.Working) return;
    if (this.phase === Phase.Sweep) this.sweep(budgetMs);
    else if (run.imageReleased) this.trim(budgetMs);
    else this.waiting = true;
  }

  /** Sweeps for about `budgetMs`. Call it only in the phase Sweep. */
  sweep(budgetMs: number): void {
    const { meter, sweeper } = this.run;
    const deadlineMs = meter.begin('sweep') + budgetMs;
    // A block that is full of dying keys takes a thousand times as long as a plain one.
    const blocks = this.store.mortalMaps.size > 0 ? 1 : BLOCKS_PER_STEP;
    do sweeper.sweep(blocks);
    while (!sweeper.done && performance.now() < deadlineMs);
    if (sweeper.done) this.phase = Phase.Release;
    meter.end();
  }

  private releaseImage(budgetMs: number, hurry: boolean): Release {
    const { run } = this;
    const { native, handle } = this.store.memory;
    if (!run.markerStopped) this.stopMarker();
    if (this.merging) run.meter.begin('merge');
    const state = run.hasImage ? native.releaseImage(handle, budgetMs, hurry) : Release.Done;
    run.meter.end();
    if (state === Release.Done) {
      run.imageReleased = true;
      run.meter.released(run.markedBy, () => this.markReport());
    }
    return state;
  }

  /** A back end reports the cost of its last image, which may have been an earlier cycle's. */
  protected markReport(): MarkReport {
    const { native, handle } = this.store.memory;
    const report = native.markReport(handle);
    return this.run.hasImage ? report : { ...report, copiedBytes: 0, cloneBytes: 0, cloneCpuMs: 0 };
  }

  private trim(budgetMs: number): void {
    const { meter, trimmer } = this.run;
    const deadlineMs = meter.begin('sweep') + budgetMs;
    while (trimmer?.done === false) {
      trimmer.step();
      if (performance.now() >= deadlineMs) break;
    }
    meter.end();
    if (trimmer?.done === false) return;
    this.ledger.cycleEnded(this.run);
    this.phase = Phase.Idle;
  }

  /** Blocks for a moment, while another thread or process works. */
  sleep(ms = SLEEP_MS): void {
    this.run.meter.begin('wait');
    this.store.memory.native.sleepMs(ms);
    this.run.meter.end();
  }

  /**
   * Call this just before the process is cloned, and its result in the clone. A clone has no marker
   * or shared marks, so it marks in place, and sweeps by a copy of the marks.
   */
  beforeClone(): () => void {
    const restoreMarks = this.hasMarks ? this.store.saveMarks() : null;
    return () => {
      restoreMarks?.();
      this.concurrent = false;
      this.expectsInPlace = true;
      if (this.phase !== Phase.Prepare && this.phase !== Phase.Mark) return;
      this.store.sweepCursor = ALL_SWEPT;
      this.phase = Phase.Capture;
    };
  }

  /** Drops any cycle in flight as if it had never started. It blocks until the image is let go. */
  cancel(): void {
    if (this.phase === Phase.Idle) return;
    const { store } = this;
    const { native, handle } = store.memory;
    native.stopPreparing(handle);
    native.abandonMarker(handle);
    native.resumePager(handle);
    while (native.releaseImage(handle, CANCEL_SLICE_MS, true) !== Release.Done)
      native.sleepMs(SLEEP_MS);
    store.clearMarks();
    store.sweepCursor = ALL_SWEPT;
    // Whoever waits for this number gets the next cycle.
    this.ledger.cycleNumber--;
    this.phase = Phase.Idle;
  }

  /** Forgets the cycle when the heap closes. The back end then ends the marker. */
  abandon(): void {
    this.phase = Phase.Idle;
  }
}
