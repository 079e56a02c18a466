import { median } from './statistics.js';

/** Running totals at instants counted from the start of a trial's timed run. */
export interface Timeline {
  readonly atMs: readonly number[];
  readonly operations: readonly number[];
  readonly faults: readonly number[];
}

export type Span = readonly [fromMs: number, toMs: number];

/** At a sample a millisecond, the recorder keeps the last half minute. */
const CAPACITY = 2 ** 15;
const EXCERPT_POINTS = 200;
/** A rate's span must hold its share of lazy sweeping, yet fit between cycles. */
const RATE_SPAN_MS = 5;

/** Keeps the latest samples of a run, in fixed memory. */
export class TimelineRecorder {
  // The arrays are filled now, so that the run itself takes no page faults for them.
  private readonly atMs = new Float64Array(CAPACITY).fill(-1);
  private readonly operations = new Float64Array(CAPACITY).fill(-1);
  private readonly faults = new Float64Array(CAPACITY).fill(-1);
  private count = 0;

  add(atMs: number, operations: number, faults: number): void {
    const slot = this.count++ % CAPACITY;
    this.atMs[slot] = atMs;
    this.operations[slot] = operations;
    this.faults[slot] = faults;
  }

  /** The samples that cover a span, thinned evenly; null if they are no longer kept. */
  excerpt([fromMs, toMs]: Span): Timeline | null {
    const all = this.slotsApart((toMs - fromMs) / EXCERPT_POINTS);
    const timeOf = (index: number) => this.atMs[all[Math.min(Math.max(index, 0), all.length - 1)]];
    const slots = all.filter((_, index) => timeOf(index + 1) > fromMs && timeOf(index - 1) < toMs);
    if (slots.length < 2) return null;
    return {
      atMs: slots.map((slot) => this.atMs[slot]),
      operations: slots.map((slot) => this.operations[slot]),
      faults: slots.map((slot) => this.faults[slot] - this.faults[slots[0]]),
    };
  }

  /** The earliest instant for which `operationsAt` knows the answer. */
  get keptFromMs(): number {
    return this.count > CAPACITY ? this.atMs[this.count % CAPACITY] : 0;
  }

  /** The operations that had been done by an instant; between two samples, in proportion. */
  operationsAt(atMs: number): number {
    let [lastMs, done] = [0, 0];
    for (let index = Math.max(0, this.count - CAPACITY); index < this.count; index++) {
      const [nextMs, next] = [this.atMs[index % CAPACITY], this.operations[index % CAPACITY]];
      if (nextMs > atMs) return done + ((next - done) * (atMs - lastMs)) / (nextMs - lastMs);
      [lastMs, done] = [nextMs, next];
    }
    return done;
  }

  /** The median operations per second outside the given spans; null if too little lies outside. */
  rateOutside(disturbed: readonly Span[]): number | null {
    const slots = this.slotsApart(RATE_SPAN_MS);
    const rates = slots.slice(1).flatMap((end, index) => {
      const start = slots[index];
      const [fromMs, toMs] = [this.atMs[start], this.atMs[end]];
      if (disturbed.some((span) => span[0] < toMs && span[1] > fromMs)) return [];
      return (1000 * (this.operations[end] - this.operations[start])) / (toMs - fromMs);
    });
    return rates.length === 0 ? null : median(rates);
  }

  private slotsApart(gapMs: number): number[] {
    const slots: number[] = [];
    let nextMs = 0;
    for (let index = Math.max(0, this.count - CAPACITY); index < this.count; index++) {
      const slot = index % CAPACITY;
      if (this.atMs[slot] < nextMs) continue;
      slots.push(slot);
      nextMs = this.atMs[slot] + gapMs;
    }
    return slots;
  }
}
