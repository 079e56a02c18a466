import { groupBy } from '../../base/group-by.js';
import { formatSize } from '../../base/sizes.js';
import type { Chart, Point, Series } from '../../formats/html/chart.js';
import { formatCount, formatMs, formatRate } from '../../formats/numbers.js';
import type { Cycle } from '../../trace/cycle.js';
import type { Trial } from '../results/result.js';
import type { Latency } from '../statistics/latency.js';
import { median } from '../statistics/statistics.js';
import type { Timeline } from '../statistics/timeline.js';
import { utilisation } from '../statistics/utilisation.js';
import { type ContestantSummary, ifNotable, medianOf } from './contestant-summary.js';
import { lineStyleOf } from './line-style.js';
import type { MetricName } from './metrics.js';
import type { CellSummary } from './summary.js';

export function lineFor(summary: CellSummary, label: string, points: readonly Point[]): Series {
  return { label, ...lineStyleOf(summary, label), points };
}

/** The median of some trials, and their range. */
export const spreadAt = (x: number, samples: readonly number[]): Point => [
  x,
  median(samples),
  Math.min(...samples),
  Math.max(...samples),
];

/** The trial of median throughput stands for its contestant where trials cannot be averaged. */
const typicalTrial = ({ trials }: ContestantSummary): Trial =>
  trials.toSorted((a, b) => a.opsPerSecond - b.opsPerSecond)[trials.length >> 1];

/** A timed run, or a run under load. */
interface Run {
  readonly latency: Latency;
  readonly operations: number | null;
}

function latencyCurve(runs: readonly Run[]): Point[] {
  const all = runs.flatMap(({ latency }) => latency.percentiles);
  const points = groupBy(all, ({ percentile }) => String(percentile)).map((alike) =>
    spreadAt(
      -Math.log10(1 - alike[0].percentile / 100),
      alike.map(({ ms }) => ms),
    ),
  );
  // The worst of n operations is the percentile that leaves out 1 in n.
  const nines = Math.log10(medianOf(runs, ({ operations }) => operations) ?? 0);
  const worst = spreadAt(
    nines,
    runs.map(({ latency }) => latency.maxMs),
  );
  return [...points.filter(([x]) => x < nines || nines < 0), worst];
}

export function latencyCharts(summary: CellSummary): Chart[] {
  const chart = (
    title: string,
    about: string,
    metric: MetricName,
    runOf: (trial: Trial) => Run | null,
  ): Chart => ({
    title,
    note: `${about} Lines end at the worst operation, and bands span the trials.`,
    x: { label: 'percentile of operations', unit: 'nines' },
    y: { label: 'latency', unit: 'ms', log: true },
    series: summary.contestants
      .filter((own) => own[metric])
      .map(({ label, trials }) =>
        lineFor(summary, label, latencyCurve(trials.flatMap((trial) => runOf(trial) ?? []))),
      ),
  });
  const underLoad = chart(
    'Latency under load',
    'On a steady schedule, from when each operation was due, so a slow stretch builds a queue.',
    'worstUnderLoadMs',
    (trial) => trial.underLoad,
  );
  if (summary.cell.load) return [underLoad];
  return [
    underLoad,
    chart(
      'Latency by percentile',
      'What the workload sees, page faults included.',
      'worstOperationMs',
      (t) => t,
    ),
  ];
}

export function utilisationChart(summary: CellSummary): Chart {
  const { contestants, undisturbedOpsPerSecond } = summary;
  const curve = ({ minimumUtilisation, trials }: ContestantSummary) =>
    minimumUtilisation.map(({ windowMs }) => {
      const alike = trials.flatMap((t) => t.worstWindows.filter((w) => w.windowMs === windowMs));
      const shares = alike.flatMap((w) => utilisation(w, undisturbedOpsPerSecond ?? 0) ?? []);
      return spreadAt(
        windowMs,
        shares.map((share) => 100 * share),
      );
    });
  return {
    title: 'Minimum utilisation by window',
    note: `The work done in the worst window of each length, against ${formatRate(undisturbedOpsPerSecond ?? 0)} ${summary.cell.rate === null ? 'undisturbed' : 'scheduled'}. Higher is better.`,
    x: { label: 'window', unit: 'ms', log: true },
    y: { label: 'utilisation', unit: 'percent', max: 100 },
    series: contestants.map((contestant) => lineFor(summary, contestant.label, curve(contestant))),
  };
}

/** A sample cannot see into a clone, so each cycle's own peak is put in where its mark ended. */
function memoryCurve({ memory, cycles, startedAtMs }: Trial): Point[] {
  if (startedAtMs === null) return [];
  return [
    ...memory.map(({ atMs, bytes }): Point => [atMs, bytes]),
    ...cycles.map((cycle): Point => [cycle.markedAtMs - startedAtMs, cycle.peakMemoryBytes]),
  ];
}

export function memoryChart(summary: CellSummary): Chart {
  return {
    title: 'Memory over time',
    note: "Resident memory in each collector's median trial, with the clone at each cycle's peak. All do the same work, so a shorter line is a faster run.",
    x: { label: 'time into the run', unit: 'ms' },
    y: { label: 'resident memory', unit: 'bytes' },
    series: summary.contestants.map((each) =>
      lineFor(summary, each.label, memoryCurve(typicalTrial(each))),
    ),
  };
}

export function cyclePauseChart(summary: CellSummary): Chart {
  const curve = ({ cycles, startedAtMs }: Trial) =>
    cycles
      .filter(({ trigger }) => trigger !== 'explicit')
      .map((cycle): Point => [cycle.startedAtMs - (startedAtMs ?? 0), cycle.longestPauseMs]);
  return {
    title: 'Pauses over time',
    note: "The longest pause of each automatic cycle, in each collector's median trial. Lower is better.",
    x: { label: 'time into the run', unit: 'ms' },
    y: { label: 'longest pause', unit: 'ms', log: true },
    series: summary.contestants.map((each) =>
      lineFor(summary, each.label, curve(typicalTrial(each))),
    ),
  };
}

function describeCycle(cycle: Cycle): string {
  const times = {
    prepare: ifNotable(cycle.prepareMs),
    mark: cycle.markMs,
    sweep: cycle.sweepMs,
    merge: cycle.mergeMs,
    waits: cycle.waitMs,
  };
  return `${[
    `Capture ${formatMs(cycle.captureMs)}`,
    ...Object.entries(times).flatMap(([name, ms]) => (ms ? `${name} ${formatMs(ms)}` : [])),
    `${formatCount(cycle.faults)} faults`,
    ...(cycle.copiedBytes ? [`${formatSize(cycle.copiedBytes)} copied`] : []),
  ].join(', ')}.`;
}

function workCurve({ atMs, operations }: Timeline, undisturbedOpsPerSecond: number): Point[] {
  return atMs.map((at, index) => {
    const i = Math.max(1, index);
    const opsPerSecond = (1000 * (operations[i] - operations[i - 1])) / (atMs[i] - atMs[i - 1]);
    return [at, Math.min(100, (100 * opsPerSecond) / undisturbedOpsPerSecond)];
  });
}

function cycleChart(summary: CellSummary, contestant: ContestantSummary): Chart | [] {
  const undisturbed = summary.undisturbedOpsPerSecond;
  const { colour } = lineStyleOf(summary, contestant.label);
  const { timeline, cycles, startedAtMs } = typicalTrial(contestant);
  const cycle = cycles.at(-1);
  if (!cycle || !timeline || startedAtMs === null || undisturbed === null) return [];
  const prepareMs = cycle.prepareMs ?? 0;
  const capturedAtMs = cycle.startedAtMs + prepareMs;
  const sinceCapture = (points: Point[]) =>
    points.map(([atMs, y]): Point => [atMs + startedAtMs - capturedAtMs, y]);
  const work = sinceCapture(workCurve(timeline, undisturbed));
  const faults = sinceCapture(timeline.atMs.map((atMs, i) => [atMs, timeline.faults[i]]));
  const markedMs = cycle.markedAtMs - capturedAtMs;
  return {
    title: contestant.label,
    note: describeCycle(cycle),
    x: { label: 'time since the capture', unit: 'ms' },
    y: { label: 'work done', unit: 'percent', max: 100 },
    rightY: { label: 'page faults so far' },
    series: [
      { label: 'work done', colour, points: work, stepped: true },
      { label: 'page faults', colour: 'faults', points: faults, dashed: true, onRightAxis: true },
    ],
    spans: [
      ...(ifNotable(prepareMs) ? [{ label: 'prepare', from: -prepareMs, to: 0 }] : []),
      { label: 'capture', from: 0, to: cycle.captureMs },
      { label: 'mark', from: cycle.captureMs, to: markedMs },
      {
        label: cycle.mergeMs ? 'sweep and merge' : 'sweep',
        from: markedMs,
        to: cycle.endedAtMs - capturedAtMs,
      },
    ],
  };
}

export const cycleCharts = (summary: CellSummary): Chart[] =>
  summary.contestants.flatMap((contestant) => cycleChart(summary, contestant));
