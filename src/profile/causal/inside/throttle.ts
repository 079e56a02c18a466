/** A look at the books costs 0.1 µs, which matters only to calls that are closer than this. */
const CLOSE_CALLS_NS = 5000;
const STREAK = 16;

/** Lets every call through, until a streak of them come very close together: then only some. */
export class Throttle {
  private passedNs = 0;
  private streak = 0;
  private skips = 0;

  skip(): boolean {
    return this.skips-- > 0;
  }

  /** After a call that was not skipped. The time from `startNs` to `endNs` was the profiler's. */
  passed(startNs: number, endNs: number): void {
    const calls = this.streak >= STREAK ? STREAK : 1;
    const close = startNs - this.passedNs < calls * CLOSE_CALLS_NS;
    this.streak = close ? Math.min(this.streak + 1, STREAK) : 0;
    this.skips = this.streak >= STREAK ? STREAK - 1 : 0;
    this.passedNs = endNs;
  }
}
