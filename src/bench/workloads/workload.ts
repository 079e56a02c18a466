import { describe } from '../../base/describe.js';
import { InvalidArgumentError } from '../../base/errors.js';
import { checkOptionNames } from '../../base/names.js';
import { checkParameters, type Parameter as DeclaredParameter } from '../../base/parameters.js';
import type { Random } from '../../base/random.js';
import { parseSize, type Size } from '../../base/sizes.js';
import type { Heap } from '../../heap.js';

export type WorkloadParameter = DeclaredParameter;

export interface WorkloadInput<Parameter extends string = string> {
  /** How much data to keep alive. The heap's limit is this times the heap factor. */
  readonly liveBytes: number;
  /** This generator is seeded alike in every trial. It must be the only source of chance. */
  readonly random: Random;
  readonly parameters: Readonly<Record<Parameter, number>>;
}

/** Sums up a workload's data, so that a collector that damaged it is found out. */
export type Checksum = number | string | bigint;

export interface WorkloadRun {
  /** One timed, synchronous unit of work. A safepoint follows it: root whatever must survive. */
  operation(): void;
  /** Called once, after the last operation. */
  checksum(): Checksum;
}

export interface Workload<Parameter extends string = string> {
  /** The workload's name in results. The default is the name of its file. */
  readonly name?: string;
  /** The live size to use when `--live` is not given. */
  readonly defaultLive?: Size;
  /** At that default size, the fewest operations to time: a published benchmark's length. */
  readonly defaultOperations?: number;
  readonly parameters?: Readonly<Record<Parameter, WorkloadParameter>>;
  /** Builds the live data. Not timed. */
  setup(
    input: WorkloadInput<Parameter> & { readonly heap: Heap },
  ): WorkloadRun | Promise<WorkloadRun>;
  /** The same work on plain objects, with the same checksum, for the `v8` contestant. */
  setupV8?(input: WorkloadInput<Parameter>): WorkloadRun | Promise<WorkloadRun>;
  /** The right checksum after so many operations, worked out without a heap. */
  expectedChecksum?(input: WorkloadInput<Parameter> & { readonly operations: number }): Checksum;
}

const KEYS = [
  'name',
  'defaultLive',
  'defaultOperations',
  'parameters',
  'setup',
  'setupV8',
  'expectedChecksum',
];

function mustBe(wanted: string, key: string, given: unknown): InvalidArgumentError {
  return new InvalidArgumentError(`A workload's ${key} must be ${wanted}, not ${describe(given)}.`);
}

/** Checks a workload and gives it its types. Export the result as a module's default. */
export function defineWorkload<Parameter extends string = never>(
  workload: Workload<Parameter>,
): Workload<Parameter> {
  checkOptionNames('defineWorkload', workload, KEYS);
  const { name, defaultLive, defaultOperations = 1, parameters = {} } = workload;
  for (const key of ['setup', 'setupV8', 'expectedChecksum'] as const) {
    const optional = key !== 'setup' && workload[key] === undefined;
    if (!optional && typeof workload[key] !== 'function') {
      throw mustBe('a function', key, workload[key]);
    }
  }
  if (name !== undefined && (typeof name !== 'string' || name === '')) {
    throw mustBe('text', 'name', name);
  }
  if (defaultLive !== undefined) parseSize(defaultLive, "workload's defaultLive");
  if (!Number.isSafeInteger(defaultOperations) || defaultOperations < 1) {
    throw mustBe('a whole number from 1 up', 'defaultOperations', defaultOperations);
  }
  checkParameters('workload', parameters);
  return workload;
}
