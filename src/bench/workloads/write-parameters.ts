import type { WorkloadParameter } from './workload.js';

/** These parameters serve a workload whose writes are set apart from its allocation. */
export const writeParameters = (writes: number) =>
  ({
    writes: { default: writes, min: 0, max: 100_000, unit: 'writes per operation' },
    locality: { default: 0, min: 0, max: 1, unit: 'share of the graph that is never written' },
  }) satisfies Record<string, WorkloadParameter>;
