/** The weight of the latest batch without faults in the usual time of an operation. */
const WEIGHT = 1 / 32;

/**
 * What page faults cost a workload: the time by which a batch of operations with faults outlasts
 * one without. That needs no clock of the kernel's, and holds for every kind of fault.
 */
export class FaultMeter {
  private lastNs = 0;
  private lastFaults = Number.NaN;
  private operationNs: number | undefined;
  /** Batches that were quicker than usual count against later ones, so noise adds nothing. */
  private balanceNs = 0;

  /** `ownNs` is a clock that stands still in the collector's steps and the profiler's pauses. */
  costNs(operations: number, faults: number, ownNs: number): number {
    const [batchNs, newFaults] = [ownNs - this.lastNs, faults - this.lastFaults];
    [this.lastNs, this.lastFaults] = [ownNs, faults];
    const usualNs = this.operationNs;
    if (newFaults === 0) {
      const latestNs = batchNs / operations;
      this.operationNs = usualNs === undefined ? latestNs : usualNs + WEIGHT * (latestNs - usualNs);
    }
    if (newFaults === 0 || usualNs === undefined) return 0;
    const costNs = this.balanceNs + batchNs - operations * usualNs;
    this.balanceNs = Math.min(0, costNs);
    return Math.max(0, costNs);
  }
}
