import type { Results, Trial } from '../results/result.js';
import { medianOf } from './contestant-summary.js';
import { fellBehind } from './keeping-up.js';

type Value = string | number | boolean | null | undefined;
type Column = readonly [heading: string, read: (trial: Trial) => Value];

type PlainField = {
  [Name in keyof Trial]-?: Trial[Name] extends Value ? Name : never;
}[keyof Trial];

const fields = (...names: PlainField[]) => names.map((name): Column => [name, (t) => t[name]]);

const PROGRAM_COLUMNS: Column[] = [
  ...(['longestExplicitPauseMs', 'totalExplicitPauseMs'] as const).map(
    (name): Column => [name, ({ program }) => program?.[name]],
  ),
  ...fields('load'),
  ['underLoad.p99Ms', ({ underLoad }) => underLoad?.latency.p99Ms],
];

const parametersOf = (trial: Trial) => ({ ...trial.collectorParameters, ...trial.parameters });

function columnsFor(trials: readonly Trial[]): Column[] {
  const parameters = [...new Set(trials.flatMap((trial) => Object.keys(parametersOf(trial))))];
  const variables = [...new Set(trials.flatMap((trial) => Object.keys(trial.environment ?? {})))];
  return [
    ...fields('workload', 'collector', 'label', 'liveBytes', 'heapFactor', 'rate'),
    ['markThreads', ({ variant, markThreads }) => variant?.markThreads ?? markThreads],
    ...fields('verify', 'round', 'seed', 'operations', 'elapsedMs', 'opsPerSecond'),
    ...fields('longestPauseMs', 'totalPauseMs'),
    ...(['p50Ms', 'p99Ms', 'p999Ms', 'maxMs'] as const).map(
      (name): Column => [name, (trial) => trial.latency[name]],
    ),
    ...fields('lateOperations', 'peakMemoryBytes', 'cpuMs', 'faults'),
    ['cycles', ({ cycles }) => cycles.length],
    ['fallbacks', ({ cycles }) => cycles.filter(({ fallback }) => fallback).length],
    ...(['captureMs', 'markMs', 'copiedBytes'] as const).map(
      (name): Column => [name, ({ cycles }) => medianOf(cycles, (cycle) => cycle[name])],
    ),
    ...fields('noiseFloorMs', 'checksum', 'layout', 'policy'),
    ['variant', ({ variant }) => variant?.name],
    ...fields('rateShare', 'undisturbedOpsPerSecond', 'lostMsPerCycle'),
    ['prepareMs', ({ cycles }) => medianOf(cycles, (cycle) => cycle.prepareMs)],
    ['underLoad.rate', ({ underLoad }) => underLoad?.rate],
    ['underLoad.p999Ms', ({ underLoad }) => underLoad?.latency.p999Ms],
    ['underLoad.maxMs', ({ underLoad }) => underLoad?.latency.maxMs],
    ...fields('limitBytes', 'search', 'busyShare'),
    ['listeners.totalMs', ({ listeners }) => listeners?.totalMs],
    ...fields('method'),
    ['fellBehind', fellBehind],
    ...(trials.some(({ program }) => program) ? PROGRAM_COLUMNS : []),
    ...parameters.map((name): Column => [`param.${name}`, (trial) => parametersOf(trial)[name]]),
    ...variables.map((name): Column => [`env.${name}`, (trial) => trial.environment?.[name]]),
  ];
}

function field(value: Value): string {
  if (typeof value !== 'string') return String(value ?? '');
  // A spreadsheet would run text that starts like a formula.
  const text = /^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Writes one row for each trial, as RFC 4180 has it. */
export function formatCsv({ trials }: Results): string {
  const columns = columnsFor(trials);
  const rows = trials.map((trial) => columns.map(([, read]) => read(trial)));
  return [columns.map(([heading]) => heading), ...rows]
    .map((row) => `${row.map(field).join(',')}\r\n`)
    .join('');
}
