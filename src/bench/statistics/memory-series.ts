export interface MemorySample {
  /** The instant counts from the start of a trial's timed run. */
  readonly atMs: number;
  readonly bytes: number;
}

const CAPACITY = 128;

/** Samples memory over a run of any length: when full, it halves what it has and its own pace. */
export class MemorySeries {
  peakBytes = 0;
  private readonly atMs = new Float64Array(CAPACITY);
  private readonly bytes = new Float64Array(CAPACITY);
  private count = 0;
  private intervalMs = 10;

  constructor(private readonly readBytes: () => number) {}

  sampleIfDue(atMs: number): void {
    if (this.count === 0 || atMs >= this.atMs[this.count - 1] + this.intervalMs) this.sample(atMs);
  }

  sample(atMs: number): void {
    if (this.count === CAPACITY) this.halve();
    const bytes = this.readBytes();
    this.peakBytes = Math.max(this.peakBytes, bytes);
    this.atMs[this.count] = atMs;
    this.bytes[this.count++] = bytes;
  }

  samples(): MemorySample[] {
    return Array.from({ length: this.count }, (_, i) => ({
      atMs: this.atMs[i],
      bytes: this.bytes[i],
    }));
  }

  private halve(): void {
    this.count /= 2;
    this.intervalMs *= 2;
    for (let i = 0; i < this.count; i++) {
      this.atMs[i] = this.atMs[2 * i];
      this.bytes[i] = this.bytes[2 * i];
    }
  }
}
