// A cell's tables, as plain text. The terminal and the page lay them out.
import { formatSize } from '../base/sizes.js';
import type { Trial } from '../experiment/result.js';
import { isV8 } from '../experiment/roles.js';
import type { Estimate } from '../measure/statistics.js';
import { type ContestantSummary, ifNotable, medianOf } from './contestant-summary.js';
import { METRICS, type Metric, metricNamesFor } from './metrics.js';
import { formatCount, formatMs, formatNumber, formatPercent, formatRate } from './numbers.js';
import type { CellSummary } from './summary.js';

export interface TextTable {
  readonly caption: string;
  /** The headings, then a row for each contestant. */
  readonly rows: readonly (readonly string[])[];
}

type Column = readonly [heading: string, text: (contestant: ContestantSummary) => string];

const NOTHING = '-';
const shown = (value: number | null | undefined, format: (value: number) => string) =>
  value == null ? NOTHING : format(value);
const signedPercent = (fraction: number) =>
  (fraction > -0.005 ? '+' : '') + formatPercent(fraction);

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

function headline(summary: CellSummary): TextTable {
  const caption = repeated(summary) ? 'Medians' : 'One trial each, so only large differences count';
  const columns = metricColumns(summary, ({ format }, { median }) => format(median));
  const late = (c: ContestantSummary) => medianOf(c.trials, (trial) => trial.lateOperations);
  if (summary.cell.rate !== null) columns.push(['late', (c) => shown(late(c), formatCount)]);
  return table(caption, summary, columns);
}

function ratios(summary: CellSummary): TextTable[] {
  const { baseline, contestants } = summary;
  const reference = contestants.find(({ label }) => label === baseline);
  if (reference === undefined || contestants.length < 2) return [];
  const columns = metricsOf(summary).map((name): Column => {
    const other = reference[name]?.median;
    const times = (value: number) => (other ? `${formatNumber(value / other)}×` : NOTHING);
    return [METRICS[name].title, (c) => shown(c[name]?.median, times)];
  });
  const others = contestants.filter((contestant) => contestant !== reference);
  return [table(`As multiples of ${baseline}`, { ...summary, contestants: others }, columns)];
}

/** `11–41 ms`, or `900 µs–2 ms` where the units differ. */
function formatInterval({ format }: Metric, { interval }: Estimate): string {
  if (interval === null) return NOTHING;
  const [low, high] = interval.map(format);
  const [amount, unit] = low.split(' ');
  return `${high.endsWith(` ${unit}`) ? amount : low}–${high}`;
}

const intervals = (summary: CellSummary): TextTable =>
  table('95% confidence intervals', summary, metricColumns(summary, formatInterval));

function costs(summary: CellSummary): TextTable {
  const faults = (trial: Trial) => (trial.program ? trial.faults : null);
  return table('Per cycle, then per trial; CPU and memory include the clone', summary, [
    ['prepare', (c) => shown(ifNotable(c.prepareMs), formatMs)],
    ['capture', (c) => shown(c.captureMs, formatMs)],
    ['mark', (c) => shown(c.markMs, formatMs)],
    ['faults', (c) => shown(c.faults, formatCount)],
    ['copied', (c) => shown(c.copiedBytes, formatSize)],
    ['CPU', (c) => shown(c.cpuMs, (ms) => `${formatNumber(ms / 1000)} s`)],
    ['all faults', (c) => shown(medianOf(c.trials, faults), formatCount)],
    ['overhead', (c) => shown(c.overhead, signedPercent)],
    ['CPU overhead', (c) => shown(c.cpuOverhead, signedPercent)],
  ]);
}

function disturbance(summary: CellSummary): TextTable {
  const cycles = (trial: Trial) => (isV8(trial) ? null : trial.cycles.length);
  const rate = summary.undisturbedOpsPerSecond;
  const columns = [1, 10, 100, 1000].map((ms): Column => {
    const share = (c: ContestantSummary) =>
      c.minimumUtilisation.find(({ windowMs }) => windowMs === ms)?.share;
    return [ms === 1000 ? 'worst second' : `worst ${ms} ms`, (c) => shown(share(c), formatPercent)];
  });
  const against = summary.cell.rate === null ? 'undisturbed' : 'scheduled';
  const caption = rate
    ? `Cycles, and the work in the worst window as a share of ${formatRate(rate)} ${against}`
    : 'Cycles';
  return table(caption, summary, [
    ['cycles', (c) => shown(medianOf(c.trials, cycles), formatNumber)],
    ['lost per cycle', (c) => shown(c.lostMsPerCycle, formatMs)],
    ...columns,
  ]);
}

export function cellTables(summary: CellSummary): TextTable[] {
  const tables = [
    headline(summary),
    ...ratios(summary),
    disturbance(summary),
    costs(summary),
    intervals(summary),
  ];
  return tables.filter(({ rows: [headings] }) => headings.length > 1);
}
