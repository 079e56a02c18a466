// The sentences around a cell's tables.

import {
  formatMs,
  formatNumber,
  formatPercent,
  formatRate,
  listed,
  plural,
} from '../../formats/numbers.js';
import type { Trial } from '../results/result.js';
import { BOEHM, CUSTOM_POLICY, isFull, isV8, neverCollects, runsCycles } from '../results/roles.js';
import { largest, sum } from '../statistics/statistics.js';
import { type ContestantSummary, medianOf } from './contestant-summary.js';
import { programCaveats } from './program-notes.js';
import type { CellSummary } from './summary.js';

function range(values: readonly number[], noun: string): string {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return (least === most ? '' : `${formatNumber(least)} to `) + plural(most, noun);
}

export const describeTrials = (contestants: readonly ContestantSummary[]): string =>
  range(
    contestants.map((c) => c.trials.length),
    'trial',
  );

/** Says how much ran, as in `3 trials of 330,000 operations`. */
export function describeEffort({ contestants }: CellSummary): string {
  const seeds = new Set(contestants.flatMap((c) => c.trials.flatMap(({ seed }) => seed ?? [])));
  const trials = describeTrials(contestants) + (seeds.size > 1 ? ` (${seeds.size} seeds)` : '');
  const counts = contestants
    .filter((each) => !neverCollects(each) || contestants.length === 1)
    .flatMap((c) => c.trials.flatMap((t) => (t.load ? t.underLoad : t)?.operations ?? []));
  return counts.length === 0 ? trials : `${trials} of ${range(counts, 'operation')}`;
}

/** Runs that were merged each had their own rate. */
function describeRates(rates: readonly number[]): string {
  return [...new Set([Math.min(...rates), Math.max(...rates)].map(formatRate))].join(' to ');
}

function loadNote(
  { cell, baseline, contestants }: CellSummary,
  trials: readonly Trial[],
): string[] {
  const scheduled = trials.flatMap(({ rate }) => rate ?? []);
  if (cell.rateShare && scheduled.length > 0) return [`The rate: ${describeRates(scheduled)}.`];
  const rates = trials.flatMap(({ underLoad }) => underLoad?.rate ?? []);
  if (rates.length === 0) return [];
  if (cell.load) {
    const byDefault = cell.parameters.connections && !cell.rate && !cell.rateShare;
    const share = byDefault ? ` (a third of what ${BOEHM} sustained)` : '';
    const timing = cell.parameters.connections
      ? 'timed from when each request was due'
      : "as the load's command timed it";
    return [
      `Under load: ${describeRates(rates)}${share}, ${timing}. Pauses and CPU cover the load alone.`,
    ];
  }
  const full = contestants.find(({ label }) => label === baseline)?.opsPerSecond.median;
  const share = full
    ? ` (${formatPercent(largest(rates) / full)} of ${baseline}'s throughput)`
    : '';
  return [
    `Under load: a steady ${describeRates(rates)}${share}, timed from when each operation was due.`,
  ];
}

function lossNote({ contestants }: CellSummary): string[] {
  // Only a trial on a heap, which has a layout, measures the time lost.
  const unknown = contestants.filter(
    ({ trials: [{ rate, layout, cycles }], lostMsPerCycle }) =>
      lostMsPerCycle === null && rate === null && layout && cycles.length > 0,
  );
  if (unknown.length === 0) return [];
  const labels = listed(unknown.map(({ label }) => label));
  return [
    `Time lost is unknown for ${labels}, whose cycles left too little quiet to compare with.`,
  ];
}

function noiseNote({ cell, noiseFloorMs }: CellSummary, trials: readonly Trial[]): string[] {
  if (noiseFloorMs === null) return [];
  const worstMs = largest(trials.map((trial) => trial.noiseFloorMs ?? 0));
  return [
    `Noise floor: ${formatMs(noiseFloorMs)} (the longest stall of ${cell.load ? 'the client itself' : 'an empty loop'}; ` +
      `${formatMs(worstMs)} in the worst trial).`,
  ];
}

function harnessNote(summary: CellSummary): string[] {
  const all = trialsIn(summary).flatMap((t) => (isV8(t) ? [] : (t.v8Collections ?? [])));
  if (all.length === 0) return [];
  const count = sum(all.map((each) => each.count));
  const longest = `, the longest ${formatMs(largest(all.map(({ longestMs }) => longestMs)))}`;
  return [`V8's collections in the harness: ${count === 0 ? 'none' : count + longest}.`];
}

function variantNote({ label, trials: [trial] }: ContestantSummary): string[] {
  const { collector, layout, policy, variant, collectorParameters = {} } = trial;
  const values = Object.entries(collectorParameters).map(([name, value]) => `${name} ${value}`);
  if (!variant && values.length === 0) return [];
  const parts = [
    ...values,
    layout && `the ${layout} layout`,
    policy && (policy === CUSTOM_POLICY ? 'its own policy' : `the policy ${policy}`),
    variant?.markThreads && plural(variant.markThreads, 'mark thread'),
  ];
  return [
    `${label} ${(variant?.name ?? collector) === collector ? 'ran' : `is ${collector}`} with ${listed(parts.flatMap((part) => part || []))}.`,
  ];
}

/** A program has its own note, which tells automatic cycles from those that it asked for. */
function idleNote({ contestants }: CellSummary): string[] {
  const isIdle = (t: Trial) => runsCycles(t) && t.operations !== null && t.cycles.length === 0;
  const idle = contestants.filter(({ trials }) => trials.some(isIdle));
  if (idle.length === 0) return [];
  const trials = plural(idle.flatMap((c) => c.trials.filter(isIdle)).length, 'trial');
  return [
    `${listed(idle.map(({ label }) => label))} completed no cycle in ${trials}, so those measure no collection. Run more operations, or a smaller heap.`,
  ];
}

function backlogNote({ label, fellBehind, trials, opsPerSecond }: ContestantSummary): string[] {
  if (!fellBehind) return [];
  const offered = describeRates(trials.flatMap((t) => t.rate ?? t.underLoad?.rate ?? []));
  return [
    `${label} cannot keep up with ${offered} (it does ${formatRate(opsPerSecond.median)}), so it has no latency under load.`,
  ];
}

function unmatchedNotes({ contestants, against }: CellSummary): string[] {
  const rivals = contestants.filter((each) => !neverCollects(each));
  const references = new Set(against.values());
  const wanted = new Set(rivals.flatMap(({ label }) => against.get(label) ?? []));
  const absent = [...wanted].filter((each) => !rivals.some(({ label }) => label === each));
  const alone = rivals.filter(({ label }) => !against.has(label) && !references.has(label));
  return [
    ...absent.map((label) => `There are no ratios to ${label}, which finished no trial.`),
    ...(rivals.length > 1 ? alone : []).map(
      ({ label }) => `${label} has no ratios, since nothing else ran in its layout.`,
    ),
  ];
}

function troubleUnderLoad({ label, trials }: ContestantSummary): string[] {
  const runs = trials.flatMap(({ underLoad }) => underLoad ?? []);
  // A trial that had no cycle at all is noted already.
  const idle = trials.filter(
    (t) => t.underLoad?.cycles === 0 && (t.operations === null || t.cycles.length > 0),
  ).length;
  const fallbacks = sum(runs.map((run) => run.fallbacks ?? 0));
  return [
    idle > 0 &&
      `${label} completed no cycle under load in ${plural(idle, 'trial')}, which flatters it.`,
    // A server's cycles all ran under load, so its fallbacks are noted already.
    fallbacks > 0 &&
      !trials[0].program &&
      `${label} fell back to stop-the-world in ${plural(fallbacks, 'cycle')} under load.`,
  ].flatMap((note) => note || []);
}

function collectorNotes({ label, trials }: ContestantSummary): string[] {
  const notes = new Set(trials.flatMap(({ collectorNote }) => collectorNote ?? []));
  return Array.from(notes, (note) => `Note on ${label}: ${note}`);
}

function cycleNotes({ label, collector, trials }: ContestantSummary): string[] {
  if (neverCollects({ collector })) {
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

function minorCycleNote({ label, trials }: ContestantSummary): string[] {
  const count = trials.filter(({ cycles }) => cycles.length > 0 && !cycles.some(isFull)).length;
  if (count === 0) return [];
  return [
    `${label} completed only minor cycles in ${plural(count, 'trial')}, so those leave out the cost of a full one.`,
  ];
}

function listenerNote(trials: readonly Trial[]): string[] {
  const heard = trials.filter(({ listeners }) => listeners);
  const totalMs = medianOf(heard, ({ listeners }) => listeners?.totalMs ?? null);
  if (totalMs === null) return [];
  const longestMs = largest(heard.map(({ listeners }) => listeners?.longestMs ?? 0));
  return [
    `The workload's cycle listeners took ${formatMs(totalMs)} a trial, and up to ` +
      `${formatMs(longestMs)} at once. That counts in latency and throughput, but not as pause.`,
  ];
}

/** A tenth more memory, as heap, would spare the baseline enough cycles to matter. */
const HUNGRY_RATIO = 1.1;

function memoryNote({ cell, contestants, ratios }: CellSummary): string[] {
  const hungry = contestants.filter(
    (c) =>
      !isV8(c) &&
      ratios.some(
        (r) => r.label === c.label && r.metric === 'peakMemoryBytes' && r.ratio >= HUNGRY_RATIO,
      ),
  );
  if (hungry.length === 0 || cell.search || contestants[0].trials[0].program) return [];
  const labels = listed(hungry.map(({ label }) => label));
  return [`${labels} took more memory. --equal-memory gives the others as much, as heap.`];
}

const meanNote = ({ ratios }: CellSummary): string[] =>
  ratios.some(({ interval }) => interval)
    ? ['The ratios are of geometric means, and so differ from those of the medians.']
    : [];

const trialsIn = ({ contestants }: CellSummary) => contestants.flatMap(({ trials }) => trials);

/** A caveat changes the meaning of a figure, so a report never leaves one out. */
export function caveatsOn(summary: CellSummary): string[] {
  return [
    ...programCaveats(summary),
    ...idleNote(summary),
    ...unmatchedNotes(summary),
    ...listenerNote(trialsIn(summary)),
    ...summary.contestants.flatMap((contestant) =>
      [backlogNote, collectorNotes, cycleNotes, minorCycleNote, troubleUnderLoad].flatMap((note) =>
        note(contestant),
      ),
    ),
  ];
}

export const backgroundNotes = (summary: CellSummary): string[] => [
  ...summary.contestants.flatMap(variantNote),
  ...meanNote(summary),
  ...memoryNote(summary),
  ...loadNote(summary, trialsIn(summary)),
  ...lossNote(summary),
  ...noiseNote(summary, trialsIn(summary)),
  ...harnessNote(summary),
];
