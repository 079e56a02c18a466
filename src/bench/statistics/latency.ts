/** How long operations took, as the workload's own clock saw it. */
export interface Latency {
  readonly p50Ms: number;
  readonly p99Ms: number;
  readonly p999Ms: number;
  readonly maxMs: number;
  /** The list runs from the median upwards, as far as the number of operations can tell. */
  readonly percentiles: readonly { readonly percentile: number; readonly ms: number }[];
}

/** Where the list of percentiles is empty, the three fixed ones make it up. */
export function withPercentileList(latency: Latency): Latency {
  if (latency.percentiles.length > 0) return latency;
  const percentiles = [
    { percentile: 50, ms: latency.p50Ms },
    { percentile: 99, ms: latency.p99Ms },
    { percentile: 99.9, ms: latency.p999Ms },
  ];
  return { ...latency, percentiles };
}

/** These percentiles are evenly spaced on an axis of nines. */
const PERCENTILES = [
  50, 70, 90, 97, 99, 99.7, 99.9, 99.97, 99.99, 99.997, 99.999, 99.9997, 99.9999,
];

// A bucket is a float32's exponent and the top 6 bits of its fraction: at most 1.6% wide.
const DROPPED_BITS = 17;
const BUCKETS = 2 ** (31 - DROPPED_BITS);
const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** A fixed-size histogram. Unlike `perf_hooks`'s, recording does not cross into native code. */
export class LatencyHistogram {
  private readonly counts = new Float64Array(BUCKETS);
  private maxMs = Number.NEGATIVE_INFINITY;

  record(ms: number): void {
    float[0] = ms;
    this.counts[(floatBits[0] >> DROPPED_BITS) & (BUCKETS - 1)]++;
    if (ms > this.maxMs) this.maxMs = ms;
  }

  summary(): Latency {
    const total = this.counts.reduce((sum, count) => sum + count);
    const maxMs = Math.max(0, this.maxMs);
    const at = (percentile: number) => Math.min(maxMs, this.atRank((total * percentile) / 100));
    return {
      p50Ms: at(50),
      p99Ms: at(99),
      p999Ms: at(99.9),
      maxMs,
      percentiles: PERCENTILES.filter((percentile) => total * (100 - percentile) >= 99).map(
        (percentile) => ({ percentile, ms: at(percentile) }),
      ),
    };
  }

  /** The middle of the bucket that holds the value of this rank. */
  private atRank(rank: number): number {
    let bucket = 0;
    for (let seen = this.counts[0]; seen < rank; seen += this.counts[bucket]) bucket++;
    floatBits[0] = (bucket << DROPPED_BITS) | (1 << (DROPPED_BITS - 1));
    return float[0];
  }
}
