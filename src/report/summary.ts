import { cellKey, cellOf, describeCell } from '../experiment/cell.js';
import type { Cell, Results, Trial } from '../experiment/result.js';
import { BOEHM, isBaseline, neverCollects } from '../experiment/roles.js';
import {
  type ContestantSummary,
  medianOf,
  summariseContestant,
  yardstickFor,
} from './contestant-summary.js';
import { isWorse, METRIC_NAMES, METRICS, type MetricName, metricNamesFor } from './metrics.js';
import { verdictLine } from './verdict.js';

export interface CellSummary {
  readonly cell: Cell;
  readonly title: string;
  readonly contestants: readonly ContestantSummary[];
  /** The longest stall of an empty loop: the median over the cell's trials. */
  readonly noiseFloorMs: number | null;
  readonly undisturbedOpsPerSecond: number | null;
  /** The label of `boehm` or else the fastest `stw`, against which ratios are taken; null if none ran. */
  readonly baseline: string | null;
  /** By label, the best first. More than one is a tie, and none means that it was not measured. */
  readonly winners: Readonly<Record<MetricName, readonly string[]>>;
  readonly verdict: string;
}

export const isOfProgram = ({ contestants }: CellSummary): boolean =>
  Boolean(contestants[0].trials[0].program);

export function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Item[][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.get(key)?.push(item) === undefined) groups.set(key, [item]);
  }
  return [...groups.values()];
}

/** Those that no other really beats, in the order of their medians. */
function winnersOn(name: MetricName, all: readonly ContestantSummary[], noiseMs: number | null) {
  if (!metricNamesFor(all[0].trials[0]).includes(name)) return [];
  const metric = METRICS[name];
  const sign = metric.higherIsBetter ? -1 : 1;
  const rivals = all.filter((contestant) => !neverCollects(contestant));
  const ranked = rivals
    .flatMap(({ label, [name]: figure }) => (figure ? { label, ...figure } : []))
    .sort((a, b) => sign * (a.median - b.median));
  // Nobody wins against a rival that was not measured.
  if (ranked.length < rivals.length) return [];
  return ranked
    .filter((a) => !ranked.some((b) => isWorse(metric, a.samples, b.samples, noiseMs)))
    .map(({ label }) => label);
}

function baselineAmong(all: readonly ContestantSummary[]): string | null {
  const boehm = all.find(({ collector }) => collector === BOEHM);
  if (boehm) return boehm.label;
  // On a schedule all have the same throughput, and the faster is the one that falls behind less.
  const slowness = (each: ContestantSummary) =>
    each.trials[0].rate === null ? -each.opsPerSecond.median : each.worstOperationMs.median;
  const baselines = all.filter(({ trials }) => isBaseline(trials[0]));
  return baselines.sort((a, b) => slowness(a) - slowness(b))[0]?.label ?? null;
}

function summariseCell(trials: readonly Trial[]): CellSummary {
  const groups = groupBy(trials, ({ label }) => label);
  const yardstick = yardstickFor(groups);
  const contestants = groups.map((group) => summariseContestant(group, yardstick));
  const noiseFloorMs = medianOf(trials, (trial) => trial.noiseFloorMs);
  const winners = Object.fromEntries(
    METRIC_NAMES.map((name) => [name, winnersOn(name, contestants, noiseFloorMs)]),
  ) as Record<MetricName, string[]>;
  const baseline = baselineAmong(contestants);
  return {
    cell: cellOf(trials[0]),
    title: describeCell(trials[0]),
    contestants,
    noiseFloorMs,
    undisturbedOpsPerSecond: yardstick.undisturbedOpsPerSecond,
    baseline,
    winners,
    verdict: verdictLine({ contestants, baseline, winners }),
  };
}

/** The figures behind every table and chart: one entry for each cell of the grid. */
export function summariseResults(results: Results): CellSummary[] {
  return groupBy(results.trials, cellKey).map(summariseCell);
}
