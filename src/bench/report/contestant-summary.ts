import type { Cycle } from '../../trace/cycle.js';
import type { ContestantName, Trial } from '../results/result.js';
import { isV8, marksInPlace, marksInSteps } from '../results/roles.js';
import { type Estimate, estimate, median, sum } from '../statistics/statistics.js';
import { utilisation } from '../statistics/utilisation.js';
import { fellBehind } from './keeping-up.js';
import { METRIC_NAMES, METRICS, type MetricName } from './metrics.js';

type Always = 'longestPauseMs' | 'opsPerSecond' | 'peakMemoryBytes';
type Estimates = Record<Always, Estimate> & Record<Exclude<MetricName, Always>, Estimate | null>;

/** One contestant's trials in one cell. Figures are medians; null where nothing was measured. */
export interface ContestantSummary extends Readonly<Estimates> {
  readonly label: string;
  readonly collector: ContestantName;
  readonly trials: readonly Trial[];
  /** True if it could not keep up with the load in some trial. It then has no latency there. */
  readonly fellBehind: boolean;
  /** This figure and the next five are for one cycle. */
  readonly lostMsPerCycle: number | null;
  readonly prepareMs: number | null;
  readonly captureMs: number | null;
  readonly markMs: number | null;
  readonly faults: number | null;
  readonly copiedBytes: number | null;
  readonly cpuMs: number | null;
  /** An operation's extra cost over its layout's undisturbed cost: 0.2 is 20%. Null on a schedule. */
  readonly overhead: number | null;
  readonly cpuOverhead: number | null;
  /** The part of the overhead that lies outside pauses: a barrier's cost, or that of page faults. */
  readonly mutatorOverhead: number | null;
  readonly minimumUtilisation: readonly { readonly windowMs: number; readonly share: number }[];
}

type Reading<Item> = (item: Item) => number | null;

export function medianOf<Item>(items: readonly Item[], read: Reading<Item>): number | null {
  const values = items.flatMap((item) => read(item) ?? []);
  return values.length === 0 ? null : median(values);
}

/** A collector with nothing to prepare still spends a moment in that step. */
export const ifNotable = (prepareMs: number | null) => ((prepareMs ?? 0) >= 1 ? prepareMs : null);

export const wasBusy = ({ busyShare }: Trial): boolean => (busyShare ?? 0) > 0.25;

/** A mark that ran beside the mutator took CPU outside any pause. */
const concurrentMarkCpuMs = (trial: Trial) =>
  sum(
    trial.cycles.map((c) =>
      marksInPlace(trial) || marksInSteps(trial) || c.fallback ? 0 : (c.markCpuMs ?? 0),
    ),
  );

function perOperation({ operations }: Trial, totalMs: number | null, lessMs = 0): number | null {
  return operations && totalMs !== null && totalMs > lessMs
    ? (totalMs - lessMs) / operations
    : null;
}

/** Estimates what a cell's workload would cost with no collector. Overheads are measured from it. */
export interface UndisturbedCost {
  readonly undisturbedOpsPerSecond: number | null;
  readonly bareMsPerOperation: number | null;
  readonly bareCpuMsPerOperation: number | null;
}

const msOutsidePauses = (trial: Trial) =>
  perOperation(trial, trial.elapsedMs, trial.totalPauseMs ?? 0);

/** The rate is the whole cell's, so that one chart can show all. The costs are those of `layout`. */
export function undisturbedCostOf(
  groups: readonly (readonly Trial[])[],
  layout: Trial['layout'] = null,
): UndisturbedCost {
  // Plain objects are another program, and say nothing of what this one could do undisturbed.
  const onHeap = groups.filter(([trial]) => !isV8(trial));
  const best = (pick: (...values: number[]) => number, read: Reading<Trial>) => {
    const medians = (onHeap.length > 0 ? onHeap : groups).flatMap((g) => medianOf(g, read) ?? []);
    return medians.length === 0 ? null : pick(...medians);
  };
  // On a schedule the elapsed time is the schedule's, and the CPU time is mostly that of waiting.
  const cheapest = (read: Reading<Trial>) =>
    best(Math.min, (t) => (t.rate === null && t.layout === (layout ?? t.layout) ? read(t) : null));
  return {
    undisturbedOpsPerSecond: best(Math.max, (t) => t.rate ?? t.undisturbedOpsPerSecond),
    bareMsPerOperation: cheapest(msOutsidePauses),
    bareCpuMsPerOperation: cheapest((t) =>
      // Pauses are elapsed time, which is CPU time only while nobody else wants the core.
      wasBusy(t) ? null : perOperation(t, t.cpuMs, (t.totalPauseMs ?? 0) + concurrentMarkCpuMs(t)),
    ),
  };
}

const excess = (cost: number | null, bare: number | null) =>
  cost === null || bare === null ? null : cost / bare - 1;

function minimumUtilisation(trials: readonly Trial[], opsPerSecond: number | null) {
  if (opsPerSecond === null) return [];
  const windows = trials.flatMap((trial) => trial.worstWindows);
  return [...new Set(windows.map(({ windowMs }) => windowMs))].flatMap((windowMs) => {
    const alike = windows.filter((window) => window.windowMs === windowMs);
    const share = medianOf(alike, (window) => utilisation(window, opsPerSecond));
    return share === null ? [] : { windowMs, share };
  });
}

export function summariseContestant(
  trials: readonly Trial[],
  undisturbed: UndisturbedCost,
): ContestantSummary {
  const cycles = trials.flatMap((trial) => trial.cycles);
  const perCycle = (read: Reading<Cycle>) => medianOf(cycles, read);
  const behind = trials.some(fellBehind);
  // Without a rate, only the run under load was on a schedule.
  const isBacklog = (name: MetricName) =>
    behind && METRICS[name].isLatency && (trials[0].rate !== null || name === 'worstUnderLoadMs');
  const estimates = METRIC_NAMES.map((name) => {
    const samples = trials.flatMap((trial) => METRICS[name].read(trial) ?? []);
    return [name, samples.length === 0 || isBacklog(name) ? null : estimate(samples)];
  });
  const msPerOperation = medianOf(trials, (trial) => perOperation(trial, trial.elapsedMs));
  const cpuMsPerOperation = medianOf(trials, (trial) => perOperation(trial, trial.cpuMs));
  return {
    label: trials[0].label,
    collector: trials[0].collector,
    trials,
    ...(Object.fromEntries(estimates) as Estimates),
    fellBehind: behind,
    lostMsPerCycle: medianOf(trials, (trial) => trial.lostMsPerCycle),
    prepareMs: perCycle((cycle) => cycle.prepareMs),
    captureMs: perCycle((cycle) => cycle.captureMs),
    markMs: perCycle((cycle) => cycle.markMs),
    faults: perCycle((cycle) => cycle.faults),
    copiedBytes: perCycle((cycle) => cycle.copiedBytes),
    cpuMs: medianOf(trials, (trial) => trial.cpuMs),
    overhead: excess(msPerOperation, undisturbed.bareMsPerOperation),
    cpuOverhead: excess(cpuMsPerOperation, undisturbed.bareCpuMsPerOperation),
    mutatorOverhead: excess(medianOf(trials, msOutsidePauses), undisturbed.bareMsPerOperation),
    minimumUtilisation: minimumUtilisation(trials, undisturbed.undisturbedOpsPerSecond),
  };
}
