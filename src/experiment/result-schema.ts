// Checks a parsed result file, and fills in what an older one lacks. Unknown fields are kept.
import { describe } from '../base/describe.js';
import type { Results } from './result.js';

/** Returns the value, completed, or throws with `place` in the message. */
type Check = (value: unknown, place: string) => unknown;

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function mismatch(place: string, wanted: string, value: unknown): Error {
  const problem = value === undefined ? 'is missing' : `must be ${wanted}, not ${describe(value)}`;
  return new Error(`${place} ${problem}`);
}

const accept =
  (wanted: string, fits: (value: unknown) => boolean): Check =>
  (value, place) => {
    if (fits(value)) return value;
    throw mismatch(place, wanted, value);
  };

const number = accept('a number', Number.isFinite);
const text = accept('text', (value) => typeof value === 'string');
const flag = accept('true or false', (value) => typeof value === 'boolean');
const anything: Check = (value) => value;

const optional =
  (check: Check, absent: unknown = null): Check =>
  (value, place) =>
    value == null ? absent : check(value, place);

const listOf =
  (check: Check): Check =>
  (value, place) => {
    if (!Array.isArray(value)) throw mismatch(place, 'a list', value);
    return value.map((item, index) => check(item, `${place}[${index}]`));
  };

const record =
  (fields: Record<string, Check>, others = anything): Check =>
  (value, place) => {
    if (!isRecord(value)) throw mismatch(place, 'an object', value);
    const names = new Set([...Object.keys(value), ...Object.keys(fields)]);
    return Object.fromEntries(
      Array.from(names, (name) => {
        const check = Object.hasOwn(fields, name) ? fields[name] : others;
        return [name, check(value[name], place ? `${place}.${name}` : name)];
      }),
    );
  };

const each = (check: Check, names: string) =>
  Object.fromEntries(names.split(' ').map((name) => [name, check]));
const optionalList = (check: Check) => optional(listOf(check), []);

/** A record that also says which trial it is about. */
const identified =
  (fields: Record<string, Check>): Check =>
  (value, place) =>
    record({
      ...each(text, 'workload collector'),
      label: optional(text, isRecord(value) ? value.collector : null),
      parameters: optional(record({}, number), {}),
      liveBytes: number,
      ...each(optional(number), 'heapFactor rate rateShare round seed'),
      ...each(optional(text), 'layout policy'),
      variant: optional(record({ name: text, markThreads: optional(number) })),
      markThreads: optional(number, 1),
      verify: optional(flag, false),
      ...fields,
    })(value, place);

const cycle = record({
  ...each(number, 'captureMs markMs longestPauseMs'),
  ...each(optional(number), 'startedAtMs markedAtMs endedAtMs markCpuMs sweepMs mergeMs waitMs'),
  ...each(optional(number), 'prepareMs faults copiedBytes peakMemoryBytes'),
  fallback: optional(record(each(text, 'code message'))),
});

const latency = record({
  ...each(number, 'p50Ms p99Ms p999Ms maxMs'),
  percentiles: optionalList(record(each(number, 'percentile ms'))),
});

const underLoad = record({
  ...each(number, 'rate operations lateOperations'),
  ...each(optional(number), 'cycles fallbacks'),
  latency,
});

const measured = {
  ...each(number, 'opsPerSecond longestPauseMs peakMemoryBytes'),
  checksum: accept('a number or text', (value) => /^(number|string)$/.test(typeof value)),
  cycles: listOf(cycle),
  latency,
  underLoad: optional(underLoad),
  collectorNote: optional(text),
  ...each(optional(number), 'limitBytes warmUpOperations operations lateOperations faults'),
  ...each(optional(number), 'startedAtMs elapsedMs totalPauseMs cpuMs noiseFloorMs'),
  ...each(optional(number), 'undisturbedOpsPerSecond lostMsPerCycle'),
  worstWindows: optionalList(record(each(number, 'windowMs operations'))),
  v8Collections: optional(record(each(number, 'count totalMs longestMs'))),
  memory: optionalList(record(each(number, 'atMs bytes'))),
  timeline: optional(record(each(listOf(number), 'atMs operations faults'))),
};

const program = record({
  command: listOf(text),
  ...each(optional(number), 'status longestExplicitPauseMs'),
  signal: optional(text),
  totalExplicitPauseMs: number,
});

const trial: Check = (value, place) => {
  const ofProgram = isRecord(value) && value.program != null;
  return identified(ofProgram ? { ...measured, program } : measured)(value, place);
};

const results = record({
  machine: record({}),
  ...each(optional(text), 'command startedAt'),
  shards: optionalList(record(each(number, 'index count'))),
  complete: optional(flag, true),
  parameterUnits: optional(record({}, text), {}),
  warnings: optionalList(text),
  trials: listOf(trial),
  failures: optionalList(identified(each(text, 'code message'))),
});

export const completeResults = (parsed: unknown): Results => results(parsed, '') as Results;
