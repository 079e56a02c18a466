import { formatSize } from '../base/sizes.js';
import { cellKey, describeCell, formatShare } from '../experiment/cell.js';
import type { Cell, Results } from '../experiment/result.js';
import { neverCollects } from '../experiment/roles.js';
import type { Axis } from './chart.js';
import { isWorse, METRICS, type MetricName } from './metrics.js';
import { formatRate, listed } from './numbers.js';
import { type CellSummary, groupBy } from './summary.js';

/** One of the grid's lists. */
export interface Dimension {
  readonly name: string;
  /** For an axis whose ticks are bare numbers. */
  readonly unitName?: string;
  readonly unit?: Axis['unit'];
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

export const LIVE_SIZE: Dimension = {
  name: 'live size',
  unit: 'bytes',
  format: formatSize,
  ...field('liveBytes'),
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

export function sweepsAlong(dimension: Dimension, summaries: readonly CellSummary[]): Sweep[] {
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
    { name: 'heap factor', unit: 'factor', format: (x) => `${x}×`, ...field('heapFactor') },
    RATE,
    RATE_SHARE,
    { name: 'mark threads', format: String, ...field('markThreads') },
    LIVE_SIZE,
  ];
  return dimensions
    .flatMap((dimension) => sweepsAlong(dimension, summaries))
    .filter(({ steps }) => steps.length > 1);
}

/** The labels in a sweep, and what they are held against: each cell's baseline, or the first. */
export function lineUp({ steps }: Sweep) {
  const all = steps.flatMap(({ summary }) => summary.contestants);
  const labels = [...new Set(all.filter((c) => !neverCollects(c)).map((c) => c.label))];
  const baselines = [...new Set(steps.flatMap(({ summary }) => summary.baseline ?? []))];
  const referenceIn = ({ baseline }: CellSummary) => baseline ?? baselines[0] ?? labels[0];
  const reference =
    baselines.length > 1 ? `the faster of ${listed(baselines)}` : (baselines[0] ?? labels[0]);
  return { labels, reference, referenceIn };
}

export const contestantIn = ({ contestants }: CellSummary, label: string) =>
  contestants.find((contestant) => contestant.label === label);

function standing(summary: CellSummary, name: MetricName, label: string, reference: string) {
  const [own, other] = [label, reference].map((l) => contestantIn(summary, l)?.[name]?.samples);
  if (own === undefined || other === undefined) return null;
  if (isWorse(METRICS[name], own, other, summary.noiseFloorMs)) return 'loses';
  return isWorse(METRICS[name], other, own, summary.noiseFloorMs) ? 'wins' : 'ties';
}

export const CROSSOVER_METRICS: readonly MetricName[] = [
  'opsPerSecond',
  'worstUnderLoadMs',
  'worstOperationMs',
  'p999Ms',
];

/** A sentence for each contestant whose standing against the reference changes along a sweep. */
export function crossovers(sweep: Sweep): string[] {
  const { reference, referenceIn, labels } = lineUp(sweep);
  const { dimension, steps } = sweep;
  return CROSSOVER_METRICS.flatMap((name) =>
    labels.flatMap((label) => {
      const standings = steps.flatMap(({ value, summary }) => {
        const word = standing(summary, name, label, referenceIn(summary));
        return word === null ? [] : { word, at: dimension.format(value) };
      });
      const groups = groupBy(standings, ({ word }) => word);
      if (groups.length < 2) return [];
      const clauses = groups.map(
        (group) => `${group[0].word} at ${listed(group.map((s) => s.at))}`,
      );
      return `On ${METRICS[name].title} against ${reference}, ${label} ${clauses.join('; ')}.`;
    }),
  );
}
