/** The usual time of an operation is a mean over about this many batches without faults. */
const MEMORY = 512;
/** Enough to even out noise, and too little for a slow start to hide the faults after it. */
const MOST_CREDIT_NS = 20e6;

/**
 * What page faults cost a workload: the CPU time by which a batch of operations with faults exceeds
 * one without. That is finer than the kernel's system time, and holds for every kind of fault.
 */
export class FaultMeter {
  private lastNs = 0;
  private lastFaults = Number.NaN;
  private cleanNs = 0;
  private cleanOperations = 0;
  /** Batches that were quicker than usual count against later ones, so noise adds nothing. */
  private creditNs = 0;

  /** `ownNs` is a CPU clock that stands still in the collector's steps and the profiler's pauses. */
  costNs(operations: number, faults: number, ownNs: number): number {
    const [batchNs, isClean] = [ownNs - this.lastNs, faults === this.lastFaults];
    [this.lastNs, this.lastFaults] = [ownNs, faults];
    if (isClean) {
      this.cleanNs += batchNs - this.cleanNs / MEMORY;
      this.cleanOperations += operations - this.cleanOperations / MEMORY;
    }
    if (isClean || this.cleanOperations === 0) return 0;
    const costNs = batchNs - (operations * this.cleanNs) / this.cleanOperations - this.creditNs;
    this.creditNs = Math.min(MOST_CREDIT_NS, Math.max(0, -costNs));
    return Math.max(0, costNs);
  }
}
