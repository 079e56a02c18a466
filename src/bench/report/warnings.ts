// Signs in the trials that an experiment was not the one that was asked for.

import { groupBy } from '../../base/group-by.js';
import { formatSize } from '../../base/sizes.js';
import { formatMs, formatNumber, formatPercent, listed, plural } from '../../formats/numbers.js';
import type { Machine, Trial } from '../results/result.js';
import { BOEHM, isFull, marksInPlace, marksInSteps, runsCycles } from '../results/roles.js';
import { largest } from '../statistics/statistics.js';
import { medianOf, wasBusy } from './contestant-summary.js';
import type { CellSummary } from './summary.js';

export const METHOD_CHANGE =
  'Some trials are of an earlier method, whose peak memory and smallest heap meant something else.';

const LIVE_TOLERANCE = 1.25;

function liveSizeWarnings(trials: readonly Trial[]): string[] {
  const sized = trials.filter(({ liveBytes }) => liveBytes > 0);
  const alike = groupBy(sized, (t) => JSON.stringify([t.workload, t.liveBytes, t.parameters]));
  const misses = alike.flatMap((group) => {
    const cycles = group.flatMap((trial) => trial.cycles.filter(isFull));
    const foundBytes = medianOf(cycles, (cycle) => cycle.liveBytes);
    if (foundBytes === null) return [];
    const share = foundBytes / group[0].liveBytes;
    const miss = Math.max(share, 1 / share);
    return miss > LIVE_TOLERANCE ? { trial: group[0], foundBytes, share, miss } : [];
  });
  // A sweep of a parameter gets one sentence, about its worst cell.
  return groupBy(misses, ({ trial }) => `${trial.liveBytes} ${trial.workload}`).map((group) => {
    const { trial, foundBytes, share } = group.reduce((a, b) => (b.miss > a.miss ? b : a));
    const { workload, liveBytes, heapFactor, fixedLimitBytes } = trial;
    const sizes = `${workload} keeps ${formatSize(foundBytes)} alive, not the ${formatSize(liveBytes)} of --live`;
    if (heapFactor === null || fixedLimitBytes) return `${sizes}.`;
    const really = share > 0 ? `really ${formatNumber(heapFactor / share)}` : 'meaningless';
    return `${sizes}, so a heap factor of ${heapFactor} is ${really}. Correct --live, or give a --limit.`;
  });
}

/** Fewer busy trials than this share widen an interval, and hardly move a median. */
const BUSY_TRIALS_SHARE = 0.25;
/** More than a time slice or two: something kept an empty loop waiting in most trials. */
const BUSY_NOISE_FLOOR_MS = 10;

function busyWarnings(trials: readonly Trial[]): string[] {
  const busy = trials.filter(wasBusy).map(({ busyShare }) => busyShare ?? 0);
  const noiseFloorMs = medianOf(trials, (trial) => trial.noiseFloorMs) ?? 0;
  const sign = [
    busy.length > BUSY_TRIALS_SHARE * trials.length &&
      `other programs took up to ${formatPercent(largest(busy))} of it, in ${busy.length} of ${plural(trials.length, 'trial')}`,
    noiseFloorMs > BUSY_NOISE_FLOOR_MS &&
      `${trials[0].load ? 'the client' : 'an empty loop'} stalled for ${formatMs(noiseFloorMs)}`,
  ].find(Boolean);
  return sign ? [`The machine was busy: ${sign}. Repeat the run before you quote it.`] : [];
}

function coreWarnings(trials: readonly Trial[], { cores }: Machine): string[] {
  if (typeof cores !== 'number') return [];
  const threadsOf = (trial: Trial) =>
    (trial.variant?.markThreads ?? trial.markThreads) +
    (marksInPlace(trial) || marksInSteps(trial) ? 0 : 1);
  const cramped = trials.filter(
    (t) => runsCycles(t) && t.collector !== BOEHM && threadsOf(t) > cores,
  );
  if (cramped.length === 0) return [];
  const labels = listed([...new Set(cramped.map(({ label }) => label))]);
  return [
    `This machine or container allows ${plural(cores, 'core')}, and up to ` +
      `${plural(largest(cramped.map(threadsOf)), 'thread')} ran at once under ${labels}. ` +
      'They took time from each other.',
  ];
}

const EQUAL_MEMORY_TOLERANCE = 1.1;

function equalMemoryWarnings({ cell, title, contestants }: CellSummary): string[] {
  const peaks = contestants.map(({ peakMemoryBytes }) => peakMemoryBytes.median);
  const [least, most] = [Math.min(...peaks), Math.max(...peaks)];
  if (cell.search !== 'equal-memory' || most <= least * EQUAL_MEMORY_TOLERANCE) return [];
  return [
    `Peak memory did not come out equal (${title}): ${formatSize(least)} to ${formatSize(most)}.`,
  ];
}

/** A program's run gives this warning itself. */
const stressWarnings = (trials: readonly Trial[]): string[] =>
  trials.some((t) => !t.program && t.cycles.some(({ trigger }) => trigger === 'stress'))
    ? [
        'FORKMARK_STRESS made every safepoint collect, so these figures say nothing of a normal run.',
      ]
    : [];

function methodWarnings(trials: readonly Trial[]): string[] {
  const methods = new Set(trials.flatMap(({ program, method }) => (program ? [] : method)));
  return methods.size > 1 ? [`${METHOD_CHANGE} They are shown apart from the others.`] : [];
}

export function trialWarnings(summaries: readonly CellSummary[], machine: Machine): string[] {
  const trials = summaries.flatMap(({ contestants }) => contestants.flatMap((c) => c.trials));
  return [
    ...stressWarnings(trials),
    ...methodWarnings(trials),
    ...liveSizeWarnings(trials),
    ...busyWarnings(trials),
    ...coreWarnings(trials, machine),
    ...summaries.flatMap(equalMemoryWarnings),
  ];
}
