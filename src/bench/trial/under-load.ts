// After the timed run, a trial goes on at a steady rate. Flat out, a stretch at a tenth of the
// speed makes no operation slow; on a schedule it builds a queue, as it would in a server.

import type { UnderLoad } from '../results/result.js';
import type { OperationLoop } from './operation-loop.js';
import type { PreparedWorkload } from './prepared-workload.js';

/** The load is this share of the baseline's throughput. */
export const LOAD_SHARE = 1 / 3;

export const shareOf = (opsPerSecond: number, share: number) =>
  Number((opsPerSecond * share).toPrecision(3));

/** The lead-in is not recorded, since V8 drops the loop's compiled code when it first waits. */
const LEAD_IN_SHARE = 1 / 32;

export function runUnderLoad(
  { heap }: PreparedWorkload,
  rate: number,
  operations: number,
  prefault: () => void,
  startLoop: () => OperationLoop,
): UnderLoad {
  // Every collector starts level again. The collection gives memory back, so that is faulted in.
  heap?.collectSync();
  prefault();
  const leadIn = Math.floor(operations * LEAD_IN_SHARE);
  startLoop().runTo(leadIn);
  const before = heap?.stats();
  const loop = startLoop();
  loop.runTo(operations - leadIn);
  const after = heap?.stats();
  const { latency, lateOperations } = loop.recorder;
  return {
    rate,
    operations,
    cycles: before && after ? after.cycles - before.cycles : null,
    fallbacks: before && after ? after.fallbacks - before.fallbacks : null,
    latency: latency.summary(),
    lateOperations,
  };
}
