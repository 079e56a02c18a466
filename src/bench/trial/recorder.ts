import { LatencyHistogram } from '../statistics/latency.js';
import { WorstWindows } from '../statistics/utilisation.js';

const readNs = process.hrtime.bigint;
const reading = new BigUint64Array(1);
const readingWords = new Uint32Array(reading.buffer);

/** This clock allocates nothing once optimised. `performance.now()` boxes every result, even then. */
function nowMs(): number {
  reading[0] = readNs();
  return (readingWords[1] * 2 ** 32 + readingWords[0]) / 1e6;
}

const SLICE_MS = 1;
/** A sleep may overshoot by this much, so the end of a wait is spun. */
const SPIN_MS = 2;
const neverSignalled = new Int32Array(new SharedArrayBuffer(4));

/**
 * Times operations with one reading of the clock each, in fixed memory and without allocating.
 * No hot method takes or returns a fraction, which V8 would box wherever it does not inline.
 */
export class Recorder {
  readonly latency = new LatencyHistogram();
  readonly windows = new WorstWindows();
  operations = 0;
  /** On a schedule, this counts the operations that ended after the next one was due. */
  lateOperations = 0;
  // Fields that hold fractions start as NaN, so that V8 updates them in place from the first.
  /** The time from the recorder's start to the end of the last operation. */
  elapsedMs = Number.NaN;
  /** On a schedule: CPU time burnt in waiting for operations to fall due. */
  spunMs = Number.NaN;
  private readonly intervalMs: number = Number.NaN;
  private originMs = Number.NaN;
  /** When the current operation began or, on a schedule, was due. */
  private beganMs = Number.NaN;
  private sliceEndMs = Number.NaN;

  /** Starts the clock. With a rate, operations fall due on a fixed schedule. */
  constructor(opsPerSecond: number | null = null) {
    this.intervalMs = opsPerSecond === null ? 0 : 1000 / opsPerSecond;
    this.elapsedMs = 0;
    this.spunMs = 0;
    this.originMs = nowMs();
  }

  /** Calls `step` for about a millisecond, but not past `lastOperation` operations in all. */
  runSlice(step: () => void, lastOperation: number): void {
    // What the caller did between slices belongs to no operation.
    this.beganMs = nowMs() - this.originMs;
    this.sliceEndMs = this.beganMs + SLICE_MS;
    do {
      this.awaitTurn();
      step();
    } while (this.lap() && this.operations < lastOperation);
  }

  /** The schedule never slips, so a stall makes every operation behind it late. */
  private awaitTurn(): void {
    if (this.intervalMs === 0) return;
    this.beganMs = this.operations * this.intervalMs;
    if (this.elapsedMs < this.beganMs) this.waitUntilDue();
  }

  private waitUntilDue(): void {
    const sleepMs = this.beganMs - (nowMs() - this.originMs) - SPIN_MS;
    if (sleepMs > 0) Atomics.wait(neverSignalled, 0, 0, sleepMs);
    this.spunMs += Math.max(0, this.beganMs - (nowMs() - this.originMs));
    while (nowMs() - this.originMs < this.beganMs);
  }

  /** Ends an operation. False when the slice is over. */
  private lap(): boolean {
    const elapsedMs = nowMs() - this.originMs;
    const latencyMs = elapsedMs - this.beganMs;
    this.latency.record(latencyMs);
    this.windows.advance(elapsedMs, this.operations++);
    if (this.intervalMs > 0 && latencyMs > this.intervalMs) this.lateOperations++;
    this.beganMs = elapsedMs;
    this.elapsedMs = elapsedMs;
    return elapsedMs < this.sliceEndMs;
  }
}

/** The longest that this machine keeps a loop that does nothing from running. */
export function measureNoiseFloorMs(durationMs: number): number {
  let longestMs = 0;
  let lastMs = nowMs();
  for (const endMs = lastMs + durationMs; lastMs < endMs; ) {
    const atMs = nowMs();
    longestMs = Math.max(longestMs, atMs - lastMs);
    lastMs = atMs;
  }
  return longestMs;
}
