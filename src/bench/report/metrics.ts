import { formatSize } from '../../base/sizes.js';
import { formatMs, formatRate } from '../../formats/numbers.js';
import type { Trial } from '../results/result.js';
import { type Comparison, compare, type Margins } from '../statistics/ratio.js';

/** A figure that contestants are judged on. */
export interface Metric extends Margins {
  readonly title: string;
  /** Gives null where the trial did not measure this figure. */
  readonly read: (trial: Trial) => number | null;
  readonly format: (value: number) => string;
  readonly higherIsBetter?: true;
  /** One stall of the machine can set this figure, so it means nothing below the noise floor. */
  readonly setByOneStall?: true;
  /** The figure is too coarsely measured to mean anything at or below this value. */
  readonly floor?: number;
  /** On a schedule, a contestant that cannot keep up does not have this figure. */
  readonly isLatency?: true;
  /** A smaller lead than this may be real, but wins nothing. */
  readonly leastWinningRatio?: number;
  /** A trial of an earlier `METHOD` meant something else by this figure. */
  readonly dependsOnMethod?: true;
}

// Tails vary far more from trial to trial than totals do, and need a wider gap to be decisive.
const TAIL = { format: formatMs, leastRatio: 1.2, decisiveRatio: 3 };
const TOTAL = { leastRatio: 1.05, decisiveRatio: 1.5 };

const byName = <Name extends string>(all: Readonly<Record<Name, Metric>>) => all;

export const METRICS = byName({
  minHeapBytes: {
    title: 'smallest heap',
    read: (trial) => (trial.search === 'min-heap' ? trial.limitBytes : null),
    format: formatSize,
    leastRatio: 1.05,
    decisiveRatio: 1.1,
    dependsOnMethod: true,
  },
  longestPauseMs: {
    ...TAIL,
    title: 'longest pause',
    read: (trial) => trial.longestPauseMs,
    setByOneStall: true,
  },
  longestExplicitPauseMs: {
    ...TAIL,
    title: 'longest explicit pause',
    read: (trial) => trial.program?.longestExplicitPauseMs ?? null,
    setByOneStall: true,
  },
  elapsedMs: {
    title: 'time',
    read: (trial) => (trial.program && !trial.underLoad ? trial.elapsedMs : null),
    format: formatMs,
    ...TOTAL,
  },
  worstUnderLoadMs: {
    ...TAIL,
    title: 'worst under load',
    read: (trial) => trial.underLoad?.latency.maxMs ?? null,
    isLatency: true,
    setByOneStall: true,
  },
  p99UnderLoadMs: {
    ...TAIL,
    title: 'p99 under load',
    read: (trial) => (trial.program && trial.underLoad?.latency.p99Ms) ?? null,
  },
  p999Ms: { ...TAIL, title: 'p99.9', read: (trial) => trial.latency.p999Ms, isLatency: true },
  worstOperationMs: {
    ...TAIL,
    title: 'worst operation',
    read: (trial) => trial.latency.maxMs,
    isLatency: true,
    setByOneStall: true,
  },
  opsPerSecond: {
    title: 'throughput',
    read: (trial) => trial.opsPerSecond,
    format: formatRate,
    higherIsBetter: true,
    ...TOTAL,
  },
  cpuMsPerOperation: {
    title: 'CPU',
    // On a schedule, most CPU time is spent in waiting for the next operation.
    read: ({ rate, cpuMs, operations }) =>
      rate === null && cpuMs && operations ? cpuMs / operations : null,
    format: (ms) => `${formatMs(ms)}/op`,
    ...TOTAL,
  },
  programCpuMs: {
    title: 'CPU',
    read: ({ program, cpuMs }) => (program ? cpuMs : null),
    format: formatMs,
    ...TOTAL,
    // The kernel counts a program's CPU time in steps of 10 ms.
    floor: 200,
  },
  peakMemoryBytes: {
    title: 'peak memory',
    read: (trial) => trial.peakMemoryBytes,
    format: formatSize,
    leastRatio: 1.03,
    decisiveRatio: 1.2,
    leastWinningRatio: 1.1,
    dependsOnMethod: true,
  },
});

export type MetricName = keyof typeof METRICS;
export const METRIC_NAMES = Object.keys(METRICS) as MetricName[];

const OF_OPERATIONS: readonly MetricName[] = ['p999Ms', 'worstOperationMs', 'opsPerSecond'];

/** What a server's clients see comes first. */
const OF_A_SERVER: readonly MetricName[] = [
  'worstUnderLoadMs',
  'p99UnderLoadMs',
  'longestPauseMs',
  'longestExplicitPauseMs',
  'programCpuMs',
  'peakMemoryBytes',
];

/** Lists the metrics that a trial is judged on. A program has no operations but its whole run. */
export function metricNamesFor({ program, underLoad }: Trial): readonly MetricName[] {
  if (program && underLoad) return OF_A_SERVER;
  return METRIC_NAMES.filter((name) => !(program && OF_OPERATIONS.includes(name)));
}

/** `winners` and regressions need this confidence, since they rest on many comparisons. */
export const STRICT_CONFIDENCE = 0.99;

export interface Judgement extends Omit<Comparison, 'side'> {
  readonly standing: 'better' | 'worse' | 'tie' | 'inconclusive';
  /** True if the worse figure is no more than the machine's own stalls, or its clock's steps. */
  readonly underNoiseFloor: boolean;
}

/** How one set of trials stands against another. */
export function judge(
  metric: Metric,
  own: readonly number[],
  other: readonly number[],
  noiseFloorMs: number | null,
  confidence?: number,
): Judgement {
  const { side, ...figures } = compare(own, other, metric, confidence);
  const leastOfWorse = Math.min(...(figures.ratio > 1 ? own : other));
  const floor = metric.setByOneStall ? (noiseFloorMs ?? 0) : metric.floor;
  if (floor !== undefined && leastOfWorse <= floor) {
    return { ...figures, gap: null, standing: 'inconclusive', underNoiseFloor: true };
  }
  const [above, below] = metric.higherIsBetter
    ? (['better', 'worse'] as const)
    : (['worse', 'better'] as const);
  const standing = { above, below, tie: 'tie', inconclusive: 'inconclusive' } as const;
  return { ...figures, standing: standing[side], underNoiseFloor: false };
}
