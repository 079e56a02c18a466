// One cycle, from capture to record.
//
//   1. Capture. Runs are retired, so that every later object is allocated as spared.
//   2. Mark, elsewhere, until the mutator accepts a completion record that covers the whole log.
//      If the marker fails, the cycle waits for a safepoint and marks afresh there.
//   3. Sweep, and meanwhile release the image: reap the clone, or merge.
//   4. Trim.
//
// Only `begin` and `fallBack` look at the roots. The rest is safe inside `alloc`.
import { performance } from 'node:perf_hooks';
import { messageOf } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import type { HeapOutline } from '../heap/image.js';
import type { Store } from '../heap/store.js';
import { Sweeper } from '../heap/sweeper.js';
import { Trimmer } from '../heap/trimmer.js';
import type { WeakTable } from '../heap/weak.js';
import type { Fallback } from '../measure/cycle.js';
import { type Extent, Release } from '../native/heap.js';
import type { Collector } from './collectors.js';
import type { CycleMeter } from './cycle-meter.js';
import { MarkLog } from './mark-log.js';
import type { Cycle } from './stats.js';
import { Verifier } from './verifier.js';

export interface CycleContext {
  readonly store: Store;
  readonly weaks: WeakTable;
  readonly collector: Collector;
  readonly verify: boolean;
  extent(): Extent;
  outline(): HeapOutline;
}

/** Between looks at the clock: a few microseconds of sweeping. */
const BLOCKS_PER_STEP = 16;

export class CycleRun {
  state: 'marking' | 'failed' | 'sweeping' | 'done' = 'marking';
  private readonly store: Store;
  private readonly sweeper: Sweeper;
  private readonly trimmer: Trimmer;
  private log: MarkLog;
  private verifier: Verifier | null = null;
  private released = false;

  constructor(
    private readonly context: CycleContext,
    readonly meter: CycleMeter,
  ) {
    this.store = context.store;
    this.sweeper = new Sweeper(this.store, context.weaks);
    this.trimmer = new Trimmer(this.store, meter.trigger === 'explicit');
    this.log = new MarkLog(this.store, meter.number);
  }

  /** Whether `poll` is likely to find the mark complete. */
  get caughtUp(): boolean {
    return this.state === 'marking' && this.log.caughtUp;
  }

  get swept(): boolean {
    return this.sweeper.done;
  }

  get sweptBytes(): number {
    return this.sweeper.sweptBlocks * Layout.BlockBytes;
  }

  /** Whether the mutator's next slice is a merge. */
  get merging(): boolean {
    return (
      this.state === 'sweeping' && !this.released && this.context.collector.sharedArena === true
    );
  }

  begin(): void {
    const { native, handle } = this.store.memory;
    const concurrent = this.context.collector.marks === 'concurrently';
    this.meter.begin('capture');
    this.fixInstant();
    native.holdPager(handle);
    let failure: Fallback | null = null;
    try {
      if (concurrent) native.captureHeap(handle, this.meter.number, ...this.context.extent());
    } catch (thrown) {
      failure = {
        code: 'ERR_CAPTURE_FAILED',
        message: `The capture failed: ${messageOf(thrown)}.`,
      };
    }
    native.resumePager(handle);
    this.meter.end();
    if (failure !== null) this.fail(failure);
    if (failure !== null || !concurrent) this.markInPlace();
  }

  shade(ref: number): void {
    if (this.log.shade(ref)) this.verifier?.trace(ref);
  }

  overwritten(ref: number): void {
    this.log.overwritten(ref);
  }

  /** While marking: waits for at most `waitMs`, then moves on if the marker is done or has failed. */
  poll(waitMs: number): void {
    const { native, handle } = this.store.memory;
    if (waitMs > 0 && !this.log.isComplete()) {
      this.meter.begin('wait');
      native.awaitMarker(handle, this.meter.number, waitMs);
      this.meter.end();
    }
    if (this.log.isComplete()) {
      this.accept();
    } else {
      const failure = native.markerFailure(handle);
      if (failure !== null) this.fail(failure);
    }
  }

  /** At a safepoint, after a failure: discards the marks and marks afresh, stop-the-world. */
  fallBack(): void {
    const { marks, spared } = this.store.memory;
    for (const { firstBlock, endBlock } of [this.store.objects, this.store.data]) {
      for (const bitmap of [marks, spared]) {
        bitmap.fill(0, firstBlock * Layout.BlockBitmapWords, endBlock * Layout.BlockBitmapWords);
      }
    }
    this.log = new MarkLog(this.store, this.meter.number);
    this.fixInstant();
    this.markInPlace();
  }

  sweep(budgetMs: number): void {
    const deadlineMs = this.meter.begin('sweep') + budgetMs;
    do this.sweeper.sweep(BLOCKS_PER_STEP);
    while (!this.sweeper.done && performance.now() < deadlineMs);
    this.meter.end();
  }

  /** After the mark: one slice of what is left. False if it can only wait. */
  finishSlice(budgetMs: number, hurry: boolean): boolean {
    // The merge comes first: until it ends, writes go on copying pages.
    if (!this.released && this.release(budgetMs, hurry) === Release.Working) return true;
    if (!this.sweeper.done) this.sweep(budgetMs);
    else if (this.released) this.trim(budgetMs);
    else return false;
    return true;
  }

  /** Blocks for a moment, for a clone to end or the pager to finish. */
  nap(): void {
    this.meter.begin('wait');
    this.store.memory.native.sleepMs(0.02);
    this.meter.end();
  }

  record(): Cycle {
    const { sweeper, log } = this;
    return this.meter.record({
      liveObjects: sweeper.liveObjects + log.shadedObjects,
      liveBytes: this.liveBytes,
      freedObjects: sweeper.freedObjects,
      freedBytes: sweeper.freedBytes,
    });
  }

  get liveBytes(): number {
    return this.sweeper.liveBytes + this.log.shadedBytes;
  }

  private fixInstant(): void {
    const { store, context } = this;
    store.retireRuns();
    store.sweepCursor = 0;
    store.marking = true;
    if (context.verify) this.verifier = new Verifier(store, context.outline());
  }

  private markInPlace(): void {
    const { native, handle } = this.store.memory;
    this.meter.begin('mark');
    native.markInPlace(handle, this.meter.number, ...this.context.extent());
    this.meter.end();
    this.accept();
  }

  private accept(): void {
    try {
      this.verifier?.compare(this.meter.number);
    } catch (thrown) {
      this.fail({ code: 'ERR_VERIFICATION', message: messageOf(thrown) });
      throw thrown;
    }
    this.verifier = null;
    this.store.marking = false;
    this.state = 'sweeping';
    this.meter.marked();
    this.store.memory.native.stopMarker(this.store.memory.handle);
  }

  /** `store.marking` stays set: nothing is condemned, so weak refs must go on answering. */
  private fail(failure: Fallback): void {
    this.store.memory.native.abandonMarker(this.store.memory.handle);
    this.state = 'failed';
    this.meter.fellBack(failure);
  }

  private release(budgetMs: number, hurry: boolean): Release {
    const { native, handle } = this.store.memory;
    const { merging } = this;
    if (merging) this.meter.begin('merge');
    const state = native.releaseImage(handle, budgetMs, hurry);
    if (merging) this.meter.end();
    if (state === Release.Done) {
      this.released = true;
      this.meter.released(native.markReport(handle));
    }
    return state;
  }

  private trim(budgetMs: number): void {
    const deadlineMs = this.meter.begin('sweep') + budgetMs;
    do this.trimmer.step();
    while (!this.trimmer.done && performance.now() < deadlineMs);
    this.meter.end();
    if (this.trimmer.done) this.state = 'done';
  }
}
