// What is said about a cell, as plain text. The terminal and the page lay it out.
import { formatSize } from '../base/sizes.js';
import type { Trial } from '../experiment/result.js';
import { type Estimate, largest, sum } from '../measure/statistics.js';
import { type ContestantSummary, medianOf } from './contestant-summary.js';
import { METRIC_NAMES, METRICS, type Metric } from './metrics.js';
import {
  formatCount,
  formatMs,
  formatNumber,
  formatPercent,
  formatRate,
  plural,
} from './numbers.js';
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

function table(caption: string, { contestants }: CellSummary, columns: Column[]): TextTable {
  const all: Column[] = [['collector', ({ label }) => label], ...columns];
  const rows = contestants.map((contestant) => all.map(([, text]) => text(contestant)));
  return { caption, rows: [all.map(([heading]) => heading), ...rows] };
}

const repeated = ({ contestants }: CellSummary) => contestants.some((c) => c.trials.length > 1);

function metricColumns(text: (metric: Metric, estimate: Estimate) => string): Column[] {
  return METRIC_NAMES.map((name) => [METRICS[name].title, (c) => text(METRICS[name], c[name])]);
}

function headline(summary: CellSummary): TextTable {
  const caption = repeated(summary) ? 'Medians' : 'One trial each, so only large differences count';
  const columns = metricColumns(({ format }, { median }) => format(median));
  const late = (c: ContestantSummary) => medianOf(c.trials, (trial) => trial.lateOperations);
  if (summary.cell.rate !== null) columns.push(['late', (c) => shown(late(c), formatCount)]);
  return table(caption, summary, columns);
}

/** `11–41 ms`, or `900 µs–2 ms` where the units differ. */
function formatInterval({ format }: Metric, { interval }: Estimate): string {
  if (interval === null) return NOTHING;
  const [low, high] = interval.map(format);
  const [amount, unit] = low.split(' ');
  return `${high.endsWith(` ${unit}`) ? amount : low}–${high}`;
}

const intervals = (summary: CellSummary): TextTable =>
  table('95% confidence intervals', summary, metricColumns(formatInterval));

function costs(summary: CellSummary): TextTable {
  const cycles = (trial: Trial) => (trial.collector === 'v8' ? null : trial.cycles.length);
  return table('Per cycle, then per trial; CPU and memory include the clone', summary, [
    ['capture', (c) => shown(c.captureMs, formatMs)],
    ['mark', (c) => shown(c.markMs, formatMs)],
    ['faults', (c) => shown(c.faults, formatCount)],
    ['copied', (c) => shown(c.copiedBytes, formatSize)],
    ['cycles', (c) => shown(medianOf(c.trials, cycles), formatNumber)],
    ['CPU', (c) => shown(c.cpuMs, (ms) => `${formatNumber(ms / 1000)} s`)],
    ['overhead', (c) => shown(c.overhead, signedPercent)],
    ['CPU overhead', (c) => shown(c.cpuOverhead, signedPercent)],
  ]);
}

function utilisations(summary: CellSummary): TextTable {
  const rate = shown(summary.undisturbedOpsPerSecond, formatRate);
  const columns = [1, 10, 100, 1000].map((ms): Column => {
    const share = (c: ContestantSummary) =>
      c.minimumUtilisation.find(({ windowMs }) => windowMs === ms)?.share;
    return [ms === 1000 ? '1 s' : `${ms} ms`, (c) => shown(share(c), formatPercent)];
  });
  return table(`Minimum utilisation by window, against ${rate} undisturbed`, summary, columns);
}

export function cellTables(summary: CellSummary): TextTable[] {
  const measured = summary.contestants.some((c) => c.minimumUtilisation.length > 0);
  return [
    headline(summary),
    ...(repeated(summary) ? [intervals(summary)] : []),
    costs(summary),
    ...(measured ? [utilisations(summary)] : []),
  ];
}

function range(values: readonly number[], noun: string): string {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return (least === most ? '' : `${formatNumber(least)} to `) + plural(most, noun);
}

/** `3 trials of 330,000 operations` */
export function describeEffort({ contestants }: CellSummary): string {
  const trials = range(
    contestants.map((c) => c.trials.length),
    'trial',
  );
  const counts = contestants
    .filter(({ collector }) => collector !== 'none' || contestants.length === 1)
    .flatMap((c) => c.trials.flatMap(({ operations }) => operations ?? []));
  return counts.length === 0 ? trials : `${trials} of ${range(counts, 'operation')}`;
}

function noiseNote({ noiseFloorMs }: CellSummary, trials: readonly Trial[]): string[] {
  if (noiseFloorMs === null) return [];
  const worstMs = largest(trials.map((trial) => trial.noiseFloorMs ?? 0));
  return [
    `Noise floor: ${formatMs(noiseFloorMs)} (the longest stall of an empty loop; ` +
      `${formatMs(worstMs)} in the worst trial).`,
  ];
}

function harnessNote(trials: readonly Trial[]): string[] {
  const all = trials.flatMap((t) => (t.collector === 'v8' ? [] : (t.v8Collections ?? [])));
  if (all.length === 0) return [];
  const count = sum(all.map((each) => each.count));
  const longest = `, the longest ${formatMs(largest(all.map(({ longestMs }) => longestMs)))}`;
  return [`V8's collections in the harness: ${count === 0 ? 'none' : count + longest}.`];
}

function contestantNotes({ label, collector, trials }: ContestantSummary): string[] {
  if (collector === 'none') {
    const operations = medianOf(trials, (trial) => trial.operations);
    const fitted = operations === null ? '' : ` the ${plural(operations, 'operation')} that fit`;
    return [`${label} ran${fitted || ' as long as fits'}, and takes no part in the verdict.`];
  }
  const cycles = trials.flatMap((trial) => trial.cycles);
  const reasons = cycles.flatMap(({ fallback }) => fallback?.message ?? []);
  if (reasons.length === 0) return [];
  const share = `${reasons.length} of ${plural(cycles.length, 'cycle')}`;
  return [`${label} fell back to stop-the-world in ${share}: ${reasons[0]}`];
}

export function cellNotes(summary: CellSummary): string[] {
  const trials = summary.contestants.flatMap((contestant) => contestant.trials);
  return [
    ...noiseNote(summary, trials),
    ...harnessNote(trials),
    ...summary.contestants.flatMap(contestantNotes),
  ];
}
