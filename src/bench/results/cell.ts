import { formatSize } from '../../base/sizes.js';
import { BASELINE } from '../../collect/collectors.js';
import { plural } from '../../formats/numbers.js';
import { type Cell, METHOD, type TrialIdentity } from './result.js';
import { BOEHM } from './roles.js';

export function cellOf(source: Cell): Cell {
  const { workload, liveBytes, heapFactor, rate, rateShare, markThreads, verify } = source;
  const {
    parameters,
    fixedLimitBytes = null,
    search = null,
    environment = {},
    load = null,
    method = 1,
  } = source;
  const sizing = { liveBytes, heapFactor, fixedLimitBytes, search };
  return {
    workload,
    parameters,
    ...sizing,
    rate,
    rateShare,
    markThreads,
    verify,
    environment,
    load,
    method,
  };
}

export const cellKey = (cell: Partial<Cell>): string =>
  JSON.stringify({
    ...cellOf(cell as Cell),
    parameters: Object.entries(cell.parameters ?? {}).sort(),
    environment: Object.entries(cell.environment ?? {}).sort(),
    heapFactor: cell.fixedLimitBytes ? null : cell.heapFactor,
    // A share comes to another rate in each run and on each machine.
    rate: cell.rateShare ? null : cell.rate,
    rateShare: cell.rateShare ?? null,
  });

export function identityOf(trial: TrialIdentity): TrialIdentity {
  const {
    collector,
    label,
    layout,
    policy,
    variant,
    collectorParameters = {},
    round,
    seed,
  } = trial;
  const contestant = { collector, label, layout, policy, variant, collectorParameters };
  return { ...cellOf(trial), ...contestant, round, seed };
}

export const formatShare = (share: number): string => `${Number((100 * share).toPrecision(12))}%`;

const SEARCHES = { 'min-heap': 'smallest heap', 'equal-memory': 'equal peak memory' };
const [FLAT_OUT, ONE_THREAD] = ['flat out', '1 mark thread'];
const METHOD_NAMES = ['earlier method', 'current method'];

export const describeMethod = ({ method }: Partial<Cell>) =>
  METHOD_NAMES[Number(method === METHOD)];

/** Lists in words all that sets a cell apart. */
export function traitsOf(cell: Partial<Cell>): string[] {
  const { liveBytes, heapFactor, fixedLimitBytes, rate, rateShare, markThreads } = cell;
  const isProgram = liveBytes === 0;
  return [
    cell.workload,
    cell.load && `under load (${cell.load})`,
    ...Object.entries(cell.environment ?? {})
      .map(([name, value]) => `${name}=${value}`)
      .sort(),
    ...Object.entries(cell.parameters ?? {}).map(([name, value]) =>
      cell.load ? plural(value, name.replace(/s$/, '')) : `${name} ${value}`,
    ),
    liveBytes && `${formatSize(liveBytes)} live`,
    fixedLimitBytes ? `${formatSize(fixedLimitBytes)} limit` : heapFactor && `${heapFactor}× heap`,
    cell.search && SEARCHES[cell.search],
    rateShare && `at ${formatShare(rateShare)} of ${isProgram ? BOEHM : BASELINE}'s throughput`,
    !rateShare && (rate ? `at ${rate} ops/s` : !isProgram && FLAT_OUT),
    // A program's mark threads are among its variables.
    !isProgram && ((markThreads ?? 1) > 1 ? `${markThreads} mark threads` : ONE_THREAD),
    cell.verify && 'verified',
    !isProgram && describeMethod(cell),
  ].flatMap((trait) => trait || []);
}

/** These traits are named only to tell cells apart. */
const UNSPOKEN = [FLAT_OUT, ONE_THREAD, ...METHOD_NAMES];

export const listTraits = (traits: readonly string[]): string =>
  traits.filter((trait) => !UNSPOKEN.includes(trait)).join(', ');

/** A cell's description reads like `graph, writes 4, 64 MiB live, 2.5× heap`. */
export const describeCell = (cell: Partial<Cell>): string => listTraits(traitsOf(cell));

export function describeTrial(trial: TrialIdentity): string {
  const round = trial.round === null ? '' : `, trial ${trial.round}`;
  return `${trial.label}${round}: ${describeCell(trial)}`;
}
