// What a result file must hold, and what stands in where an older one lacks a field. Unknown
// fields are kept. It is loaded only to read, and with it the library.
import {
  any,
  array,
  boolean,
  coerce,
  define,
  nullable,
  optional as omissible,
  record,
  type Struct,
  string,
  type,
  validate,
} from 'superstruct';
import { describe } from '../../base/describe.js';
import type { Results, UnderLoad } from './result.js';
import { upgradeResults } from './upgrade.js';

const number = define<number>('number', Number.isFinite);
const text = string();

const optional = <Value, Schema>(struct: Struct<Value, Schema>, absent: unknown = null) =>
  coerce(nullable(struct), any(), (value) => value ?? absent);
const optionalList = <Value, Schema>(item: Struct<Value, Schema>) => optional(array(item), []);
const each = <Field>(field: Field, names: string) =>
  Object.fromEntries(names.split(' ').map((name) => [name, field]));

const identity = {
  ...each(text, 'workload collector'),
  label: coerce(text, any(), (label, { branch }) => label ?? branch.at(-2).collector),
  ...each(optional(record(text, number), {}), 'parameters collectorParameters'),
  liveBytes: number,
  ...each(optional(number), 'heapFactor fixedLimitBytes rate rateShare round seed'),
  ...each(optional(text), 'search layout policy load'),
  environment: optional(record(text, text), {}),
  variant: optional(type({ name: text, markThreads: optional(number) })),
  ...each(optional(number, 1), 'markThreads method'),
  verify: optional(boolean(), false),
};

const cycle = type({
  ...each(number, 'captureMs markMs longestPauseMs'),
  ...each(optional(number), 'startedAtMs markedAtMs endedAtMs markCpuMs sweepMs mergeMs waitMs'),
  ...each(optional(number), 'prepareMs faults liveBytes copiedBytes peakMemoryBytes'),
  fallback: optional(type(each(text, 'code message'))),
});

const latency = type({
  ...each(number, 'p50Ms p99Ms p999Ms maxMs'),
  percentiles: optionalList(type(each(number, 'percentile ms'))),
});

const underLoad = type({
  ...each(number, 'rate operations lateOperations'),
  ...each(optional(number), 'cycles fallbacks'),
  latency,
});

const program = type({
  command: array(text),
  ...each(optional(number), 'status longestExplicitPauseMs'),
  signal: optional(text),
  totalExplicitPauseMs: number,
});

const trial = type({
  ...identity,
  ...each(number, 'opsPerSecond longestPauseMs peakMemoryBytes'),
  checksum: define('checksum', (value) => /^(number|string)$/.test(typeof value)),
  cycles: array(cycle),
  latency,
  underLoad: optional(underLoad),
  collectorNote: optional(text),
  ...each(optional(number), 'limitBytes warmUpOperations operations lateOperations faults'),
  ...each(optional(number), 'startedAtMs elapsedMs totalPauseMs cpuMs noiseFloorMs busyShare'),
  ...each(optional(number), 'undisturbedOpsPerSecond lostMsPerCycle'),
  worstWindows: optionalList(type(each(number, 'windowMs operations'))),
  ...each(optional(type(each(number, 'count totalMs longestMs'))), 'v8Collections listeners'),
  memory: optionalList(type(each(number, 'atMs bytes'))),
  timeline: optional(type(each(array(number), 'atMs operations faults'))),
  program: omissible(nullable(program)),
});

const results = type({
  machine: type({}),
  ...each(optional(text), 'command startedAt'),
  shards: optionalList(type(each(number, 'index count'))),
  complete: optional(boolean(), true),
  parameterUnits: optional(record(text, text), {}),
  warnings: optionalList(text),
  trials: array(trial),
  failures: optionalList(type({ ...identity, ...each(text, 'code message') })),
});

/** Maps superstruct's name for a type to our words for it. Any other type is an object. */
const WANTED: Readonly<Record<string, string>> = {
  number: 'a number',
  string: 'text',
  boolean: 'true or false',
  array: 'a list',
  checksum: 'a number or text',
};

/** Throws with the place of the first fault, such as `trials[0].latency.maxMs`. */
function complete<Value, Schema>(parsed: unknown, struct: Struct<Value, Schema>): unknown {
  const [fault, completed] = validate(parsed, struct, { coerce: true });
  if (fault === undefined) return completed;
  const steps = fault.path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`));
  const problem =
    fault.value === undefined
      ? 'is missing'
      : `must be ${WANTED[fault.type] ?? 'an object'}, not ${describe(fault.value)}`;
  throw new Error(`${steps.join('').slice(1)} ${problem}`);
}

export const completeResults = (parsed: unknown): Results =>
  upgradeResults(complete(parsed, results) as Results);

export const completeUnderLoad = (parsed: object) => complete(parsed, underLoad) as UnderLoad;
