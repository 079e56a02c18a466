import { groupBy } from '../../base/group-by.js';
import { cellKey, cellOf, describeCell } from '../results/cell.js';
import type { Cell, Results, Trial } from '../results/result.js';
import { BOEHM, isBaseline } from '../results/roles.js';
import {
  type ContestantSummary,
  medianOf,
  summariseContestant,
  undisturbedCostOf,
} from './contestant-summary.js';
import { METRIC_NAMES, type MetricName, metricNamesFor, STRICT_CONFIDENCE } from './metrics.js';
import { type Contest, leadersOn, type Ratio, ratiosIn } from './standings.js';
import { verdictText } from './verdict.js';

export interface CellSummary extends Contest {
  readonly cell: Cell;
  readonly title: string;
  readonly undisturbedOpsPerSecond: number | null;
  /** The verdict's figures: each contestant over the baseline or, without one, over the first. */
  readonly ratios: readonly Ratio[];
  /** The labels that no other is shown to beat, the best first. None means that it was not measured. */
  readonly winners: Readonly<Record<MetricName, readonly string[]>>;
  /** The verdict is several lines of text. */
  readonly verdict: string;
}

export const isOfProgram = ({ contestants }: CellSummary): boolean =>
  Boolean(contestants[0].trials[0].program);

function baselineAmong(all: readonly ContestantSummary[]): string | null {
  const boehm = all.find(({ label }) => label === BOEHM) ?? all.find((c) => c.collector === BOEHM);
  if (boehm) return boehm.label;
  // On a schedule all have the same throughput, and the faster is the one that falls behind less.
  const slowness = (each: ContestantSummary) =>
    each.trials[0].rate === null ? -each.opsPerSecond.median : each.worstOperationMs.median;
  const baselines = all.filter(({ trials }) => isBaseline(trials[0]));
  return baselines.sort((a, b) => slowness(a) - slowness(b))[0]?.label ?? null;
}

function summariseCell(trials: readonly Trial[]): CellSummary {
  const groups = groupBy(trials, ({ label }) => label);
  const undisturbed = undisturbedCostOf(groups);
  const contestants = groups.map((group) => summariseContestant(group, undisturbed));
  const noiseFloorMs = medianOf(trials, (trial) => trial.noiseFloorMs);
  const contest = { contestants, noiseFloorMs, baseline: baselineAmong(contestants) };
  const judged = metricNamesFor(trials[0]);
  const winners = METRIC_NAMES.map((name) => [
    name,
    judged.includes(name) ? leadersOn(name, contest, STRICT_CONFIDENCE).labels : [],
  ]);
  const ratios = ratiosIn(contest);
  const cell = cellOf(trials[0]);
  return {
    cell,
    title: describeCell(cell),
    ...contest,
    undisturbedOpsPerSecond: undisturbed.undisturbedOpsPerSecond,
    ratios,
    winners: Object.fromEntries(winners),
    verdict: verdictText({ ...contest, ratios }),
  };
}

/** The figures behind every table and chart: one entry for each cell of the grid. */
export function summariseResults(results: Results): CellSummary[] {
  return groupBy(results.trials, cellKey).map(summariseCell);
}
