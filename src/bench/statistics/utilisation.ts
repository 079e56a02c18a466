// Utilisation is work done in a window against an undisturbed rate. That rate is common to all
// collectors, so it is known only after their trials: a trial records the work alone.

export interface WorstWindow {
  readonly windowMs: number;
  /** The fewest operations that ended in any window of that length. */
  readonly operations: number;
}

const TICKS_PER_MS = 10;
const WINDOW_TICKS = Int32Array.of(1, 2, 5, 10, 20, 50, 100, 200, 500, 1000).map(
  (ms) => ms * TICKS_PER_MS,
);
/** The ring's size is a power of two that covers the longest window. */
const RING_TICKS = 2 ** 14;

/** Slides each window along in steps of 0.1 ms, in fixed memory. */
export class WorstWindows {
  /** Operations done by each recent tick. */
  private readonly done = new Float64Array(RING_TICKS);
  private readonly fewest = new Float64Array(WINDOW_TICKS.length).fill(Number.POSITIVE_INFINITY);
  private tick = 0;

  /** Notes that the count of finished operations stood at `operations` until `elapsedMs`. */
  advance(elapsedMs: number, operations: number): void {
    const lastTick = elapsedMs * TICKS_PER_MS;
    while (this.tick + 1 <= lastTick) this.step(operations);
  }

  private step(operations: number): void {
    const tick = ++this.tick;
    this.done[tick & (RING_TICKS - 1)] = operations;
    for (let i = 0; i < WINDOW_TICKS.length; i++) {
      const start = tick - WINDOW_TICKS[i];
      const work = operations - this.done[start & (RING_TICKS - 1)];
      this.fewest[i] = Math.min(this.fewest[i], start < 0 ? Number.POSITIVE_INFINITY : work);
    }
  }

  /** Windows longer than the run are left out. */
  summary(): WorstWindow[] {
    return Array.from(WINDOW_TICKS, (ticks, i) => ({
      windowMs: ticks / TICKS_PER_MS,
      operations: this.fewest[i],
    })).filter(({ operations }) => Number.isFinite(operations));
  }
}

/** With fewer operations than this to a window, rounding would decide its utilisation. */
const FEWEST_EXPECTED = 5;

/** Utilisation runs from 0 to 1. It is null where the window is too short for the workload's operations. */
export function utilisation(window: WorstWindow, undisturbedOpsPerSecond: number): number | null {
  const expected = (undisturbedOpsPerSecond * window.windowMs) / 1000;
  return expected < FEWEST_EXPECTED ? null : Math.min(1, window.operations / expected);
}
