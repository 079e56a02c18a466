import { performance } from 'node:perf_hooks';
import type { Store } from '../heap/store.js';
import type { Sweeper } from '../heap/sweeper.js';
import type { ObservedHeap } from '../trace/observer.js';
import type { MarkLog } from './mark-log.js';
import { CycleMeter } from './meter.js';
import type { Cycle } from './stats.js';

/** The parts of a cycle that keep its figures. */
export interface CycleWork {
  readonly meter: CycleMeter;
  sweeper: Sweeper;
  log: MarkLog;
}

export const liveBytesOf = ({ sweeper, log }: CycleWork): number =>
  sweeper.liveBytes + log.shadedBytes;

let heapsOpened = 0;

/** A heap's running totals. A pause is all of the collector's time within one call into the heap. */
export class Ledger implements ObservedHeap {
  readonly id = ++heapsOpened;
  cycleNumber = 0;
  cycles = 0;
  fallbacks = 0;
  liveBytes = 0;
  longestPauseMs = 0;
  totalPauseMs = 0;
  cloneCpuMs = 0;
  worklistBytes = 0;
  /** Cycle records that wait for a safepoint, at which the listeners get them. */
  readonly unannounced: Cycle[] = [];
  /** Cycles that have ended. They wait here for the end of the pause. */
  private readonly unrecorded: CycleWork[] = [];

  constructor(
    private readonly store: Store,
    private readonly collector: string,
  ) {}

  get usedBytes(): number {
    return this.store.usedBytes;
  }

  get hasUnannounced(): boolean {
    return this.unannounced.length > 0 || this.unrecorded.length > 0;
  }

  nextMeter(trigger: Cycle['trigger']): CycleMeter {
    return new CycleMeter(this, this.store.memory, this.collector, this.cycleNumber + 1, trigger);
  }

  cycleEnded(work: CycleWork): void {
    work.meter.ended();
    this.unrecorded.push(work);
  }

  /** Records a pause, in full for each cycle that it spans. Returns the present time. */
  endPause(startedAtMs: number, inFlight: CycleMeter | null): number {
    // An exception may have left a step open.
    inFlight?.end();
    const nowMs = performance.now();
    const pauseMs = nowMs - startedAtMs;
    this.longestPauseMs = Math.max(this.longestPauseMs, pauseMs);
    this.totalPauseMs += pauseMs;
    inFlight?.addPause(pauseMs);
    for (const { meter } of this.unrecorded) meter.addPause(pauseMs);
    this.recordEnded();
    return nowMs;
  }

  recordEnded(): void {
    while (this.unrecorded.length > 0) this.record(this.unrecorded[0]);
  }

  /** What `collect()` returns under a collector that never marks: everything counts as live. */
  cycleOfNothing(): Cycle {
    const { store } = this;
    const meter = new CycleMeter(this, store.memory, this.collector, 0, 'explicit');
    meter.sampleMemory();
    meter.ended();
    return meter.record({
      liveObjects: store.allocatedObjects - store.undoneObjects,
      liveBytes: store.usedBytes,
      freedObjects: 0,
      freedBytes: 0,
    });
  }

  close(): void {
    this.unrecorded.length = 0;
    this.unannounced.length = 0;
  }

  private record(work: CycleWork): void {
    const { meter, sweeper, log } = work;
    const cycle = meter.record({
      liveObjects: sweeper.liveObjects + log.shadedObjects,
      liveBytes: liveBytesOf(work),
      freedObjects: sweeper.freedObjects,
      freedBytes: sweeper.freedBytes,
    });
    const { report } = meter;
    const worklistBytes =
      report?.threads.reduce((sum, thread) => sum + thread.worklistBytes, 0) ?? 0;
    this.unrecorded.shift();
    this.unannounced[this.unannounced.length] = cycle;
    this.cycles++;
    if (cycle.fallback !== null) this.fallbacks++;
    this.liveBytes = cycle.liveBytes;
    this.cloneCpuMs += report?.cloneCpuMs ?? 0;
    this.worklistBytes = Math.max(this.worklistBytes, worklistBytes);
    meter.recorded(cycle);
  }
}
