import { describe } from '../../base/describe.js';
import { InvalidArgumentError } from '../../base/errors.js';
import { Layout } from '../../base/layout.js';
import { checkOptionNames } from '../../base/names.js';
import { parseSize, type Size } from '../../base/sizes.js';
import type { Cell, LimitSearch, Shard, TrialIdentity } from '../results/result.js';
import { resolveSource } from '../trial/load-workload.js';
import { DEFAULT_POLICY, readLayout, readPolicyName } from '../trial/tuning.js';
import {
  distinct,
  doubtfulRuns,
  items,
  readNumber,
  readSeconds,
  readWhole,
  refuseAmbiguous,
  warnOfDoubts,
} from './typed-values.js';

/** One value, an array of them, or comma-separated text as on the command line. */
export type List<Value> = Value | string | readonly (Value | string)[];

export interface BenchProgress {
  readonly trial: TrialIdentity;
  readonly trialsDone: number;
  readonly trialsInAll: number;
  /** How much of this trial is done, from 0 to 1. */
  readonly fraction: number;
  /** The trial is waiting while pilots measure what sets its rate or its limit. */
  readonly piloting: boolean;
}

/** The options of `forkmark bench`, whose `--help` gives their defaults. */
export interface BenchOptions {
  /** Names, or paths of modules, `.heapsnapshot` files and `.jsonl` graphs. */
  readonly workloads?: List<string>;
  /** Names such as `fork` or `copy:split`, or paths of modules that export a `Variant`. */
  readonly collectors?: List<string>;
  /** Each collector that does not name its own runs in each layout, and under each policy. */
  readonly layouts?: List<string>;
  readonly policies?: List<string>;
  readonly live?: List<Size>;
  readonly heapFactors?: List<number>;
  /** The heap's limit as a size, in place of `heapFactors`. */
  readonly limits?: List<Size>;
  /** Finds each collector's smallest limit that finishes, and keeps that trial. */
  readonly minHeap?: boolean;
  /** Raises each collector's limit until it takes as much memory as the hungriest. */
  readonly equalMemory?: boolean;
  /** Operations per second, a share of the baseline's throughput such as `'33%'`, or `'max'`. */
  readonly rates?: List<number>;
  readonly parameters?: Readonly<Record<string, List<number>>>;
  readonly cycles?: number | string;
  /** A fixed number of operations, in place of `cycles`. */
  readonly operations?: number | string;
  readonly trials?: number | string;
  /** Each seed gets all of the `trials`, and they are pooled. */
  readonly seed?: List<number>;
  readonly markThreads?: List<number>;
  readonly verify?: boolean;
  /** `'I/N'`: the I-th of N parts of the grid, counting from 1. */
  readonly shard?: string;
  /** How long a trial may make no progress before it counts as hung: `30`, `'30s'` or `'2m'`. */
  readonly timeoutSeconds?: number | string;
  /** A file that is rewritten after each trial. */
  readonly json?: string;
  /** A file for the trace events of every trial. */
  readonly trace?: string;
  /** Ends the run early. It still resolves, with the trials that had finished. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: BenchProgress) => void;
}

const OPTION_NAMES = `workloads collectors layouts policies live heapFactors limits minHeap
  equalMemory rates parameters cycles operations trials seed markThreads verify shard timeoutSeconds
  json trace signal onProgress`.split(/\s+/);

const readHeapFactor = (given: unknown) =>
  readNumber('heap factor', 'a number above 1', given, (factor) => factor > 1);

export type Pace = Pick<Cell, 'rate' | 'rateShare'>;

function readPace(given: unknown): Pace {
  const text = String(given).trim();
  if (/^max$/i.test(text)) return { rate: null, rateShare: null };
  const percent = Number(/^(\d*\.?\d+)\s*%$/.exec(text)?.[1]);
  if (percent > 0) return { rate: null, rateShare: Number((percent / 100).toPrecision(12)) };
  const wanted = "1 or more operations per second, a share such as 33%, or 'max'";
  return { rate: readNumber('rate', wanted, given, (rate) => rate >= 1), rateShare: null };
}

/** A rate under 100 a second is so rare that `12,500` is more likely a number than a list. */
function readPaces(list: unknown): Pace[] {
  const doubtful = doubtfulRuns(list).find((run) => /^\s*\d\d?,/.test(run));
  return doubtful ? refuseAmbiguous('rates', doubtful) : distinct('rates', list, readPace);
}

/** Nobody means a size of a few bytes by the `1` of `1,500MB` or of `1,5g`. */
function readSizes(what: string, list: unknown): number[] {
  if (typeof list === 'string' && /(^|[,\s])\d{1,3},[1-9]/.test(list)) {
    throw new InvalidArgumentError(
      `A comma parts the ${what}s in ${describe(list)}. Give each its unit, as in 1500MB or 1g,5g.`,
    );
  }
  return distinct(`${what}s`, list, (size) => parseSize(size, what));
}

const readTimeoutMs = (given: unknown) => 1000 * readSeconds('timeout', given, 0.1, 1e6);

function readShard(given: unknown): Shard {
  const [index, count] =
    /^\s*(\d+)\s*\/\s*(\d+)\s*$/.exec(String(given))?.slice(1).map(Number) ?? [];
  if (index >= 1 && index <= count) return { index, count };
  throw new InvalidArgumentError(
    `The shard must be I/N with I from 1 to N, such as 2/4, not ${describe(given)}.`,
  );
}

function readParameters(given: BenchOptions['parameters'] = {}): [string, number[]][] {
  return Object.entries(given).map(([name, list]) => {
    const read = (item: unknown) => readNumber(`value of ${name}`, 'a number', item, () => true);
    return [name, distinct(`values of ${name}`, list, read)];
  });
}

const ifGiven = <Value>(given: unknown, read: (given: unknown) => Value): Value | null =>
  given === undefined ? null : read(given);

const readMarkThreads = (given: unknown) =>
  readWhole('number of mark threads', given, 1, Layout.MaxMarkThreads);

function checkClashes(options: BenchOptions): void {
  const { cycles, operations, heapFactors, limits, minHeap, equalMemory } = options;
  const clash = [
    cycles !== undefined && operations !== undefined && 'Give a number of cycles or of operations',
    heapFactors !== undefined && limits !== undefined && 'Give a heap factor or a limit',
    minHeap && equalMemory && 'Ask for the smallest heap or for equal memory',
  ].find(Boolean);
  if (clash) throw new InvalidArgumentError(`${clash}, not both.`);
  if (minHeap && items('limits', limits ?? heapFactors ?? 1).length > 1) {
    throw new InvalidArgumentError('The search for the smallest heap starts from one limit.');
  }
}

function searchOf({ minHeap, equalMemory }: BenchOptions): LimitSearch | null {
  if (minHeap) return 'min-heap';
  return equalMemory ? 'equal-memory' : null;
}

export type Settings = ReturnType<typeof readOptions>;

/** Checks the options. Null stands for a default that depends on the workload or the machine. */
export function readOptions(options: BenchOptions) {
  checkOptionNames('runBench', options, OPTION_NAMES);
  checkClashes(options);
  // A search is many runs already, and near its end each has a hundred cycles.
  const few = options.minHeap ? 1 : 3;
  return {
    sources: distinct('workloads', options.workloads ?? 'tree', resolveSource),
    collectors: ifGiven(options.collectors, (list) => items('collectors', list)),
    layouts: ifGiven(options.layouts, (list) => distinct('layouts', list, readLayout)),
    policies: distinct('policies', options.policies ?? DEFAULT_POLICY, readPolicyName),
    liveSizes: ifGiven(options.live, (list) => readSizes('live size', list)),
    heapFactors: distinct('heap factors', options.heapFactors ?? 2.5, readHeapFactor),
    limits: ifGiven(options.limits, (list) => readSizes('limit', list)),
    search: searchOf(options),
    paces: readPaces(options.rates ?? 'max'),
    /** Says whether each trial goes on under load after its timed run. */
    underLoad: options.rates === undefined && !options.minHeap,
    parameters: readParameters(options.parameters),
    cycles: readWhole('number of cycles', options.cycles ?? few),
    operations: ifGiven(options.operations, (count) => readWhole('number of operations', count)),
    trials: readWhole('number of trials', options.trials ?? few, 1, 1000),
    seeds: distinct('seeds', options.seed ?? 1, (seed) => readWhole('seed', seed, 0)),
    markThreads: distinct('mark threads', options.markThreads ?? 1, readMarkThreads),
    verify: Boolean(options.verify),
    shard: ifGiven(options.shard, readShard),
    timeoutMs: ifGiven(options.timeoutSeconds, readTimeoutMs),
    warnings: [
      ...warnOfDoubts('rates', options.rates),
      ...warnOfDoubts('seeds', options.seed),
      ...Object.entries(options.parameters ?? {}).flatMap(([name, list]) =>
        warnOfDoubts(`values of ${name}`, list),
      ),
    ],
  };
}
