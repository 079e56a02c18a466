import { formatSize } from '../base/sizes.js';
import { BASELINE } from '../collect/collectors.js';
import type { Cell, TrialIdentity } from './result.js';

export function cellOf(source: Cell): Cell {
  const { workload, parameters, liveBytes, heapFactor, rate, rateShare, markThreads, verify } =
    source;
  return { workload, parameters, liveBytes, heapFactor, rate, rateShare, markThreads, verify };
}

export const cellKey = (cell: Partial<Cell>): string =>
  JSON.stringify({
    ...cellOf(cell as Cell),
    parameters: Object.entries(cell.parameters ?? {}).sort(),
    // A share comes to another rate in each run and on each machine.
    rate: cell.rateShare ? null : cell.rate,
    rateShare: cell.rateShare ?? null,
  });

export function identityOf(trial: TrialIdentity): TrialIdentity {
  const { collector, label, layout, policy, variant, round, seed } = trial;
  return { ...cellOf(trial), collector, label, layout, policy, variant, round, seed };
}

export const formatShare = (share: number): string => `${Number((100 * share).toPrecision(12))}%`;

/** `graph, writes 4, 64 MiB live, 2.5× heap` */
export function describeCell(cell: Partial<Cell>): string {
  return [
    cell.workload,
    ...Object.entries(cell.parameters ?? {}).map(([name, value]) => `${name} ${value}`),
    cell.liveBytes && `${formatSize(cell.liveBytes)} live`,
    cell.heapFactor && `${cell.heapFactor}× heap`,
    cell.rateShare
      ? `at ${formatShare(cell.rateShare)} of ${BASELINE}'s throughput`
      : cell.rate && `at ${cell.rate} ops/s`,
    (cell.markThreads ?? 1) > 1 && `${cell.markThreads} mark threads`,
    cell.verify && 'verified',
  ]
    .filter(Boolean)
    .join(', ');
}

export function describeTrial(trial: TrialIdentity): string {
  const round = trial.round === null ? '' : `, trial ${trial.round}`;
  return `${trial.label}${round}: ${describeCell(trial)}`;
}
