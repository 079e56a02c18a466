import { orElse } from '../../base/errors.js';
import { groupBy } from '../../base/group-by.js';
import { formatSize, parseSize } from '../../base/sizes.js';
import type { Axis } from '../../formats/html/chart.js';
import { formatRate } from '../../formats/numbers.js';
import { cellKey, describeCell, formatShare } from '../results/cell.js';
import type { Cell, Results } from '../results/result.js';
import type { CellSummary } from './summary.js';

/** One of the grid's lists. */
export interface Dimension {
  readonly name: string;
  /** Names the unit on an axis whose ticks are bare numbers. */
  readonly unitName?: string;
  readonly unit?: Axis['unit'];
  readonly setsLimit?: true;
  readonly read: (cell: Cell) => number | null | undefined;
  readonly format: (value: number) => string;
  /** The cell with this dimension taken out. */
  readonly erase: (cell: Cell) => Partial<Cell>;
}

/** Cells that differ in one dimension alone, in its order. */
export interface Sweep {
  readonly dimension: Dimension;
  /** What the cells have in common, in words. */
  readonly constant: string;
  readonly steps: readonly { readonly value: number; readonly summary: CellSummary }[];
}

const field = (key: 'liveBytes' | 'heapFactor' | 'rate' | 'markThreads') => ({
  read: (cell: Cell) => cell[key],
  erase: (cell: Cell) => ({ ...cell, [key]: undefined }),
});

const LIVE_SIZE: Dimension = {
  name: 'live size',
  unit: 'bytes',
  format: formatSize,
  ...field('liveBytes'),
};

const HEAP_FACTOR: Dimension = {
  name: 'heap factor',
  unit: 'factor',
  setsLimit: true,
  format: (factor) => `${factor}×`,
  ...field('heapFactor'),
  read: ({ heapFactor, fixedLimitBytes }) => (fixedLimitBytes ? null : heapFactor),
};

const LIMIT: Dimension = {
  name: 'limit',
  unit: 'bytes',
  setsLimit: true,
  format: formatSize,
  read: ({ fixedLimitBytes }) => fixedLimitBytes,
  erase: (cell) => ({ ...cell, heapFactor: undefined, fixedLimitBytes: undefined }),
};

const RATE: Dimension = {
  name: 'rate',
  unitName: 'operations per second',
  format: formatRate,
  ...field('rate'),
  read: ({ rate, rateShare }) => (rateShare ? null : rate),
};

const RATE_SHARE: Dimension = {
  name: 'load',
  unit: 'percent',
  format: (percent) => formatShare(percent / 100),
  read: ({ rateShare }) => rateShare && 100 * rateShare,
  erase: (cell) => ({ ...cell, rate: undefined, rateShare: undefined }),
};

function parameter(name: string, unitName?: string): Dimension {
  const others = ({ parameters }: Cell) => Object.entries(parameters).filter(([k]) => k !== name);
  return {
    name,
    unitName,
    format: String,
    read: ({ parameters }) => (Object.hasOwn(parameters, name) ? parameters[name] : null),
    erase: (cell) => ({ ...cell, parameters: Object.fromEntries(others(cell)) }),
  };
}

/** A variable is a dimension where its values are numbers or sizes. */
function variable(name: string): Dimension {
  const isSize = name.endsWith('_SIZE');
  const others = ({ environment = {} }: Cell) =>
    Object.entries(environment).filter(([k]) => k !== name);
  return {
    name,
    ...(isSize ? { unit: 'bytes', format: formatSize } : { format: String }),
    read: ({ environment }) => orElse(null, () => parseSize(environment?.[name])),
    erase: (cell) => ({
      ...cell,
      environment: Object.fromEntries(others(cell)),
      markThreads: name === 'GC_MARKERS' ? undefined : cell.markThreads,
    }),
  };
}

function sweepsAlong(dimension: Dimension, summaries: readonly CellSummary[]): Sweep[] {
  const steps = summaries.flatMap((summary) => {
    const value = dimension.read(summary.cell);
    return value == null ? [] : { value, summary };
  });
  return groupBy(steps, ({ summary }) => cellKey(dimension.erase(summary.cell))).map((group) => ({
    dimension,
    constant: describeCell(dimension.erase(group[0].summary.cell)),
    steps: group.sort((a, b) => a.value - b.value),
  }));
}

/** Every sweep of two steps or more. */
export function findSweeps(
  summaries: readonly CellSummary[],
  units: Results['parameterUnits'] = {},
): Sweep[] {
  const names = new Set(summaries.flatMap(({ cell }) => Object.keys(cell.parameters)));
  const dimensions: Dimension[] = [
    ...Array.from(names, (name) =>
      parameter(name, Object.hasOwn(units, name) ? units[name] : undefined),
    ),
    ...Array.from(
      new Set(summaries.flatMap(({ cell }) => Object.keys(cell.environment ?? {}))),
      variable,
    ),
    HEAP_FACTOR,
    LIMIT,
    RATE,
    RATE_SHARE,
    { name: 'mark threads', format: String, ...field('markThreads') },
    LIVE_SIZE,
  ];
  return dimensions
    .flatMap((dimension) => sweepsAlong(dimension, summaries))
    .filter(({ steps }) => steps.length > 1);
}

/** Names what the ratios of these cells are taken to. */
export function describeReference(summaries: readonly CellSummary[]): string {
  const labels = new Set(summaries.flatMap(({ against }) => [...against.values()]));
  return labels.size === 1 ? [...labels].join() : 'its own baseline';
}
