import { performance } from 'node:perf_hooks';
import type { Store } from '../heap/store.js';
import { type ObservedHeap, observers } from '../measure/observer.js';
import type { CycleRun } from './cycle-run.js';
import type { Cycle } from './stats.js';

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
  markStackBytes = 0;
  /** Records that the listeners have not seen yet. They wait here for a safepoint. */
  readonly unannounced: Cycle[] = [];

  private pauseStartMs = 0;
  private readonly endedInPause: CycleRun[] = [];

  constructor(private readonly store: Store) {}

  get usedBytes(): number {
    return this.store.usedBytes;
  }

  beginPause(nowMs: number): void {
    this.pauseStartMs = nowMs;
  }

  runEnded(run: CycleRun): void {
    run.meter.ended();
    this.endedInPause.push(run);
  }

  /** A pause that spans two cycles counts in full for each. Returns the time. */
  endPause(inFlight: CycleRun | null): number {
    const nowMs = performance.now();
    const pauseMs = nowMs - this.pauseStartMs;
    this.longestPauseMs = Math.max(this.longestPauseMs, pauseMs);
    this.totalPauseMs += pauseMs;
    inFlight?.meter.addPause(pauseMs);
    for (let run = this.endedInPause.shift(); run; run = this.endedInPause.shift()) {
      run.meter.addPause(pauseMs);
      this.enter(run);
    }
    return nowMs;
  }

  private enter(run: CycleRun): void {
    const cycle = run.record();
    const { report } = run.meter;
    this.cycles++;
    if (cycle.fallback !== null) this.fallbacks++;
    this.liveBytes = cycle.liveBytes;
    this.cloneCpuMs += report?.cloneCpuMs ?? 0;
    const stackBytes = report?.threads.reduce((sum, thread) => sum + thread.stackBytes, 0) ?? 0;
    this.markStackBytes = Math.max(this.markStackBytes, stackBytes);
    this.unannounced.push(cycle);
    for (const observer of observers) observer.cycleEnded?.(this, cycle);
  }
}
