import { groupBy } from '../../base/group-by.js';
import { cellKey, cellOf, describeCell, describeMethod } from '../results/cell.js';
import type { Cell, Results, Trial } from '../results/result.js';
import { medianOf, summariseContestant, undisturbedCostOf } from './contestant-summary.js';
import { METRIC_NAMES, type MetricName, metricNamesFor, STRICT_CONFIDENCE } from './metrics.js';
import { chooseReferences, type References } from './references.js';
import { type Contest, leadersOn, type Ratio, ratiosIn } from './standings.js';
import { bestOf } from './verdict.js';
import { verdictLines } from './verdict-table.js';

export interface CellSummary extends Contest {
  readonly cell: Cell;
  readonly title: string;
  readonly undisturbedOpsPerSecond: number | null;
  /** The verdict's figures: each contestant over its reference, which has the same layout. */
  readonly ratios: readonly Ratio[];
  /** The labels that no other is shown to beat, the best first. None means that there was no contest. */
  readonly winners: Readonly<Record<MetricName, readonly string[]>>;
  /** The verdict's table and its sentence, as lines of text. */
  readonly verdict: string;
}

export const isOfProgram = ({ contestants }: CellSummary): boolean =>
  Boolean(contestants[0].trials[0].program);

function summariseCell(trials: readonly Trial[], references: References): CellSummary {
  const groups = groupBy(trials, ({ label }) => label);
  const contestants = groups.map((group) =>
    summariseContestant(group, undisturbedCostOf(groups, group[0].layout)),
  );
  const noiseFloorMs = medianOf(trials, (trial) => trial.noiseFloorMs);
  const contest = { contestants, noiseFloorMs, ...references };
  const judged = metricNamesFor(trials[0]);
  const winners = METRIC_NAMES.map((name) => [
    name,
    judged.includes(name) ? leadersOn(name, contest, STRICT_CONFIDENCE).labels : [],
  ]);
  const ratios = ratiosIn(contest);
  const cell = cellOf(trials[0]);
  const table = verdictLines([{ name: '', standings: { ...contest, ratios } }]);
  return {
    cell,
    title: describeCell(cell),
    ...contest,
    undisturbedOpsPerSecond: undisturbedCostOf(groups).undisturbedOpsPerSecond,
    ratios,
    winners: Object.fromEntries(winners),
    verdict: [...table, `Verdict: ${bestOf([contest])}.`].join('\n'),
  };
}

/** The figures behind every table and chart: one entry for each cell of the grid. */
export function summariseResults({ trials, failures }: Results): CellSummary[] {
  const familyOf = ({ workload, method }: Cell) => JSON.stringify([workload, method]);
  const families = groupBy([...trials, ...failures], familyOf);
  const references = new Map(families.map((all) => [familyOf(all[0]), chooseReferences(all)]));
  return groupBy(trials, cellKey).map((own) => {
    const summary = summariseCell(own, references.get(familyOf(own[0])) as References);
    const { cell, title } = summary;
    const isMixed = families.filter(([{ workload }]) => workload === cell.workload).length > 1;
    return isMixed ? { ...summary, title: `${title}, ${describeMethod(cell)}` } : summary;
  });
}
