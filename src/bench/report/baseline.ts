import { escapeControls } from '../../base/terminal-text.js';
import { plural } from '../../formats/numbers.js';
import { cellKey } from '../results/cell.js';
import { machineWarnings } from '../results/merge.js';
import type { Results } from '../results/result.js';
import { judge, METRICS, type MetricName, metricNamesFor, STRICT_CONFIDENCE } from './metrics.js';
import { type CellSummary, summariseResults } from './summary.js';
import { METHOD_CHANGE } from './warnings.js';

export interface Change {
  /** Describes the cell in words. */
  readonly cell: string;
  readonly label: string;
  readonly metric: MetricName;
  /** `before` and `after` are medians. A latency is Infinity if it can no longer keep up. */
  readonly before: number;
  readonly after: number;
}

export interface BaselineComparison {
  /** Counts the contestants, over all cells, that are in both sets of results. */
  readonly compared: number;
  readonly regressions: readonly Change[];
  readonly improvements: readonly Change[];
  readonly warnings: readonly string[];
}

/** A machine drifts between two runs by more than it does between interleaved trials. */
const LEAST_RATIO = 1.1;

/** A file need not give a heap factor, and a cell without one matches any. */
function sameCell({ cell }: CellSummary, { cell: other }: CellSummary): boolean {
  const heapFactor = cell.heapFactor ?? other.heapFactor;
  return (
    cellKey({ ...cell, heapFactor, method: other.method }) ===
    cellKey({ ...other, heapFactor: other.heapFactor ?? heapFactor })
  );
}

function pairUp(before: readonly CellSummary[], after: readonly CellSummary[]) {
  return before.flatMap((oldCell) => {
    const matches = after.filter((each) => sameCell(each, oldCell));
    // A search chose each limit by a figure that depends on the method, and so do all the others.
    const newCell =
      matches.find(({ cell }) => cell.method === oldCell.cell.method) ??
      matches.find(({ cell }) => !cell.search);
    const noiseFloorMs = Math.max(oldCell.noiseFloorMs ?? 0, newCell?.noiseFloorMs ?? 0);
    return oldCell.contestants.map((old) => {
      const now = newCell?.contestants.find(({ label }) => label === old.label);
      return { cell: oldCell.title, old, now, noiseFloorMs };
    });
  });
}

/** Finds what really changed, by the verdict's rule and by enough to matter. */
export function compareWithBaseline(results: Results, baseline: Results): BaselineComparison {
  const regressions: Change[] = [];
  const improvements: Change[] = [];
  const warnings = machineWarnings([baseline.machine, results.machine]);
  const methods = [...results.trials, ...baseline.trials].flatMap((t) =>
    t.program ? [] : t.method,
  );
  if (new Set(methods).size > 1) warnings.push(`${METHOD_CHANGE} Those are not compared.`);
  const pairs = pairUp(summariseResults(baseline), summariseResults(results));
  for (const { cell, old, now, noiseFloorMs } of pairs) {
    if (now === undefined) {
      warnings.push(`Only the baseline has ${old.label} on ${cell}.`);
      continue;
    }
    const methodsDiffer = old.trials[0].method !== now.trials[0].method;
    for (const metric of metricNamesFor(now.trials[0])) {
      if (methodsDiffer && METRICS[metric].dependsOnMethod) continue;
      const leastRatio = Math.max(LEAST_RATIO, METRICS[metric].leastRatio);
      const rule = { ...METRICS[metric], leastRatio };
      const [before, after] = [old[metric], now[metric]];
      if (before !== null && after === null && now.fellBehind && METRICS[metric].isLatency) {
        regressions.push({
          cell,
          label: old.label,
          metric,
          before: before.median,
          after: Infinity,
        });
      }
      if (before === null || after === null) continue;
      const change = { cell, label: old.label, metric, before: before.median, after: after.median };
      const { standing, ratio } = judge(
        rule,
        after.samples,
        before.samples,
        noiseFloorMs,
        STRICT_CONFIDENCE,
      );
      if (Math.max(ratio, 1 / ratio) < leastRatio) continue;
      if (standing === 'worse') regressions.push(change);
      if (standing === 'better') improvements.push(change);
    }
  }
  return { compared: pairs.filter(({ now }) => now).length, regressions, improvements, warnings };
}

function describeChange({ cell, label, metric, before, after }: Change): string {
  const { title, format } = METRICS[metric];
  return `${label}'s ${title} went from ${format(before)} to ${after === Infinity ? 'not keeping up' : format(after)} (${cell}).`;
}

export function formatComparison(comparison: BaselineComparison): string {
  const { compared, regressions, improvements, warnings } = comparison;
  const outcome =
    regressions.length === 0 ? 'no regression' : plural(regressions.length, 'regression');
  const lines = [
    ...warnings.map((warning) => `Warning: ${warning}`),
    ...improvements.map((change) => `Better: ${describeChange(change)}`),
    ...regressions.map((change) => `Regression: ${describeChange(change)}`),
    compared === 0
      ? 'Baseline: it shares no workload, size and collector with these results.'
      : `Baseline: ${outcome} in ${plural(compared, 'comparison')}.`,
  ];
  return `${lines.map(escapeControls).join('\n')}\n`;
}
