// A cell's tables, as plain text. The terminal and the page lay them out.

import { formatSize } from '../../base/sizes.js';
import type { TextTable } from '../../formats/html/table.js';
import {
  formatCount,
  formatMs,
  formatNumber,
  formatPercent,
  formatRate,
} from '../../formats/numbers.js';
import type { Trial } from '../results/result.js';
import { isV8 } from '../results/roles.js';
import { type Estimate, sum } from '../statistics/statistics.js';
import { type ContestantSummary, ifNotable, medianOf } from './contestant-summary.js';
import { METRICS, type Metric, metricNamesFor } from './metrics.js';
import type { CellSummary } from './summary.js';

type Column = readonly [heading: string, text: (contestant: ContestantSummary) => string];

const NOTHING = '-';
const shown = (value: number | null | undefined, format: (value: number) => string) =>
  value == null ? NOTHING : format(value);
const signedPercent = (fraction: number) =>
  (fraction > -0.005 ? '+' : '') + formatPercent(fraction);

const limitText = ({ trials }: ContestantSummary): string =>
  shown(
    medianOf(trials, (trial) => trial.limitBytes),
    formatSize,
  );

/** A column with nothing in it is left out. */
function table(caption: string, { contestants }: CellSummary, columns: Column[]): TextTable {
  const filled = columns.filter(([, text]) => contestants.some((c) => text(c) !== NOTHING));
  const all: Column[] = [['collector', ({ label }) => label], ...filled];
  const rows = contestants.map((contestant) => all.map(([, text]) => text(contestant)));
  return { caption, rows: [all.map(([heading]) => heading), ...rows] };
}

const repeated = ({ contestants }: CellSummary) => contestants.some((c) => c.trials.length > 1);

const metricsOf = ({ contestants }: CellSummary) => metricNamesFor(contestants[0].trials[0]);

function metricColumns(
  summary: CellSummary,
  text: (metric: Metric, estimate: Estimate) => string,
): Column[] {
  return metricsOf(summary).map((name) => [
    METRICS[name].title,
    (c) => (c[name] ? text(METRICS[name], c[name]) : NOTHING),
  ]);
}

export function headlineTable(summary: CellSummary): TextTable {
  const caption = repeated(summary) ? 'Medians' : 'One trial each, so only large differences count';
  const columns = metricColumns(summary, ({ format }, { median }) => format(median));
  const late = (c: ContestantSummary) => medianOf(c.trials, (trial) => trial.lateOperations);
  if (summary.cell.rate !== null) columns.push(['late', (c) => shown(late(c), formatCount)]);
  if (summary.cell.search === 'equal-memory') columns.push(['limit', limitText]);
  return table(caption, summary, columns);
}

/** An interval reads `11–41 ms`, or `900 µs–2 ms` where the units differ. */
function formatInterval({ format }: Metric, { interval }: Estimate): string {
  if (interval === null) return NOTHING;
  const [low, high] = interval.map(format);
  const [amount, unit] = low.split(' ');
  return `${high.endsWith(` ${unit}`) ? amount : low}–${high}`;
}

const intervals = (summary: CellSummary): TextTable =>
  table('95% confidence intervals', summary, metricColumns(summary, formatInterval));

export function costTable(summary: CellSummary): TextTable {
  const faults = (trial: Trial) => (trial.program ? trial.faults : null);
  const cycles = (trial: Trial) => (isV8(trial) ? null : trial.cycles.length);
  const marksMs = ({ cycles }: Trial) =>
    cycles.length > 0 ? sum(cycles.map((c) => c.markMs)) : null;
  return table('Per cycle, then per trial', summary, [
    ['prepare', (c) => shown(ifNotable(c.prepareMs), formatMs)],
    ['capture', (c) => shown(c.captureMs, formatMs)],
    ['mark', (c) => shown(c.markMs, formatMs)],
    ['faults', (c) => shown(c.faults, formatCount)],
    ['copied', (c) => shown(c.copiedBytes, formatSize)],
    ['lost per cycle', (c) => shown(c.lostMsPerCycle, formatMs)],
    ['cycles', (c) => shown(medianOf(c.trials, cycles), formatNumber)],
    ['all marks', (c) => shown(medianOf(c.trials, marksMs), formatMs)],
    ['all faults', (c) => shown(medianOf(c.trials, faults), formatCount)],
  ]);
}

function disturbance(summary: CellSummary): TextTable {
  const rate = summary.undisturbedOpsPerSecond;
  const columns = [1, 10, 100, 1000].map((ms): Column => {
    const share = (c: ContestantSummary) =>
      c.minimumUtilisation.find(({ windowMs }) => windowMs === ms)?.share;
    return [ms === 1000 ? '1 s' : `${ms} ms`, (c) => shown(share(c), formatPercent)];
  });
  const against = summary.cell.rate === null ? 'undisturbed' : 'scheduled';
  const caption = rate
    ? `Overhead, and the work in the worst 1 ms to 1 s as a share of ${formatRate(rate)} ${against}`
    : 'Overhead';
  return table(caption, summary, [
    ['overhead', (c) => shown(c.overhead, signedPercent)],
    ['outside pauses', (c) => shown(c.mutatorOverhead, signedPercent)],
    ['in CPU', (c) => shown(c.cpuOverhead, signedPercent)],
    ...columns,
  ]);
}

export const detailTables = (summary: CellSummary): TextTable[] =>
  [disturbance(summary), intervals(summary)].filter(({ rows: [headings] }) => headings.length > 1);
