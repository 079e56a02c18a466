import { formatSize } from '../base/sizes.js';
import type { Cell, TrialIdentity } from './result.js';

export function cellOf(source: Cell): Cell {
  const { workload, parameters, liveBytes, heapFactor, rate, markThreads, verify } = source;
  return { workload, parameters, liveBytes, heapFactor, rate, markThreads, verify };
}

export const cellKey = (cell: Partial<Cell>): string =>
  JSON.stringify({
    ...cellOf(cell as Cell),
    parameters: Object.entries(cell.parameters ?? {}).sort(),
  });

export function identityOf(trial: TrialIdentity): TrialIdentity {
  const { collector, label, round, seed } = trial;
  return { ...cellOf(trial), collector, label, round, seed };
}

/** `graph, writes 4, 64 MiB live, 2.5× heap` */
export function describeCell(cell: Partial<Cell>): string {
  return [
    cell.workload,
    ...Object.entries(cell.parameters ?? {}).map(([name, value]) => `${name} ${value}`),
    cell.liveBytes && `${formatSize(cell.liveBytes)} live`,
    cell.heapFactor && `${cell.heapFactor}× heap`,
    cell.rate && `at ${cell.rate} ops/s`,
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
