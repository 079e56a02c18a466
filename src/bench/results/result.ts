// The result format. See also docs/result-format.md. Within one format, fields are only added,
// and those that an older file may lack can be null or empty.
import type { CollectorName } from '../../collect/collectors.js';
import type { Cycle } from '../../collect/stats.js';
import type { HeapLayout } from '../../heap/memory.js';
import type { Latency } from '../statistics/latency.js';
import type { MemorySample } from '../statistics/memory-series.js';
import type { Timeline } from '../statistics/timeline.js';
import type { WorstWindow } from '../statistics/utilisation.js';
import type { BOEHM, V8 } from './roles.js';

export const FORMAT = 1;

/**
 * How a workload's trial is measured. Under method 1, peak memory held the whole limit, and setup
 * ran under the contestant's own policy, which could decide its smallest heap.
 */
export const METHOD = 2;

/** A collector, perhaps a user's; `v8`, the workload on plain objects; or `boehm`, for a program. */
export type ContestantName = CollectorName | typeof V8 | typeof BOEHM | (string & {});

export type LimitSearch = 'min-heap' | 'equal-memory';

/** One point of the grid. Only trials of the same cell are compared. */
export interface Cell {
  readonly workload: string;
  /** The workload's parameters, and those of a collector that `--param` set. */
  readonly parameters: Readonly<Record<string, number>>;
  readonly liveBytes: number;
  readonly heapFactor: number | null;
  /** The heap's limit, if it was asked for as a size. The heap factor then follows from it. */
  readonly fixedLimitBytes?: number | null;
  /** The search that gave each contestant a limit of its own, if there was one. */
  readonly search?: LimitSearch | null;
  /** Operations per second on a fixed schedule; null for as fast as possible. */
  readonly rate: number | null;
  /** The rate as a share of the baseline's throughput, if it was given so: 0.33 for `33%`. */
  readonly rateShare: number | null;
  readonly markThreads: number;
  readonly verify: boolean;
  /** The variables that tune a collector, and any that `--env` set. */
  readonly environment?: Readonly<Record<string, string>>;
  /** The URL or the command that put a server under load. */
  readonly load?: string | null;
  /** Trials of different methods are never pooled. A program's is 1, as is an early file's. */
  readonly method?: number;
}

export interface ContestantIdentity {
  readonly collector: ContestantName;
  /** The label is unique in a cell: `stw`, `copy:split`, `stw#2` or a variant's name. */
  readonly label: string;
  /** `layout` and `policy` are null for `v8`. A variant's own policy is `custom`. */
  readonly layout: HeapLayout | null;
  readonly policy: string | null;
  /** A user's variant or collector. Its `markThreads`, unless null, takes the place of the cell's. */
  readonly variant: { readonly name: string; readonly markThreads: number | null } | null;
  /** The value of each parameter that the collector or the variant declares. */
  readonly collectorParameters?: Readonly<Record<string, number>>;
}

export interface TrialIdentity extends Cell, ContestantIdentity {
  /** The round counts from 1 for each contestant of a cell. */
  readonly round: number | null;
  readonly seed: number | null;
}

/** What a trial's process measures. All but `checksum` and `underLoad` cover the timed run alone. */
export interface Measurement {
  readonly limitBytes: number | null;
  readonly warmUpOperations: number | null;
  readonly operations: number | null;
  /** When the timed run began, on the clock of the cycles' instants. */
  readonly startedAtMs: number | null;
  readonly elapsedMs: number | null;
  readonly opsPerSecond: number;
  /** The rate in the quiet stretches between cycles, or failing those the median outside marks. */
  readonly undisturbedOpsPerSecond: number | null;
  /** The time lost is null on a schedule, without a cycle, and where no stretch is quiet. */
  readonly lostMsPerCycle: number | null;
  readonly underLoad: UnderLoad | null;
  /** What the heap had to say of its collector on this machine. */
  readonly collectorNote: string | null;
  readonly checksum: number | string;
  readonly cycles: readonly (Cycle & Partial<ProgramCycle>)[];
  readonly longestPauseMs: number;
  readonly totalPauseMs: number | null;
  readonly latency: Latency;
  /** Under a rate, this counts the operations that ended after the next one was due. */
  readonly lateOperations: number | null;
  readonly worstWindows: readonly WorstWindow[];
  /** The peak includes the clone, and counts shared pages once. */
  readonly peakMemoryBytes: number;
  /** CPU time includes every thread and clone. */
  readonly cpuMs: number | null;
  readonly faults: number | null;
  /** V8's own collections: a disturbance, except for `v8`, where they are what is measured. */
  readonly v8Collections: Stalls | null;
  /** The workload's `cycle` listeners, which no pause includes. Null if none ran. */
  readonly listeners?: Stalls | null;
  /** The share of the machine that other programs took during the whole trial. */
  readonly busyShare?: number | null;
  /** The longest stall of an empty loop just after the run, or of the client of a server. */
  readonly noiseFloorMs: number | null;
  readonly memory: readonly MemorySample[];
  /** The timeline covers the last cycle and a margin around it. */
  readonly timeline: Timeline | null;
}

/** A run on a fixed schedule: the one after a workload's timed run, or a server's whole load. */
export interface UnderLoad {
  readonly rate: number;
  readonly operations: number;
  /** These count the cycles that completed, and those that fell back. Both are null for `v8`. */
  readonly cycles: number | null;
  readonly fallbacks: number | null;
  /** Latency counts from when each operation was due. */
  readonly latency: Latency;
  readonly lateOperations: number;
}

export interface Stalls {
  readonly count: number;
  readonly totalMs: number;
  readonly longestMs: number;
}

/** Why a program's cycle marked stop-the-world. */
export type InPlaceReason = 'requested' | 'cheap' | 'links' | 'heap-limit' | 'unsafe' | 'failed';

/** A program's cycle lacks some of a heap's fields: docs/result-format.md says which. */
export interface ProgramCycle extends Cycle {
  readonly pid: number;
  readonly heapBytes: number;
  readonly inPlace: boolean;
  readonly inPlaceReason?: InPlaceReason | null;
  readonly forLinks?: boolean;
  readonly clonePid: number | null;
  readonly incremental?: true;
  readonly pauses: readonly (readonly [startedAtMs: number, ms: number])[];
}

/** What only the trial of a real program has. Its `longestPauseMs` is of automatic pauses alone. */
export interface ProgramRun {
  readonly command: readonly string[];
  /** The program ended with a status or by a signal, and the other is null. */
  readonly status: number | null;
  readonly signal: string | null;
  /** Explicit pauses are the collections that the program asked for. Null if there was none. */
  readonly longestExplicitPauseMs: number | null;
  readonly totalExplicitPauseMs: number;
}

export interface Trial extends TrialIdentity, Measurement {
  readonly program?: ProgramRun;
}

export interface TrialFailure extends TrialIdentity {
  /**
   * `ERR_TRIAL_THREW`, `ERR_TRIAL_CRASHED`, `ERR_TRIAL_HUNG`, `ERR_CHECKSUM` or the heap's own. For a
   * server also `ERR_SERVER_START`, `ERR_SERVER_ANSWER`, `ERR_SERVER_OVERLOADED`, `ERR_SERVER_STOP`
   * and `ERR_LOAD_FAILED`.
   */
  readonly code: string;
  readonly message: string;
}

/** Facts about the computer, by name: `cpu`, `cores`, `memoryBytes`, `os`, `node` and more. */
export type Machine = Readonly<Record<string, string | number | boolean | null>>;

export interface Shard {
  /** The index runs from 1 to `count`. */
  readonly index: number;
  readonly count: number;
}

export interface Results {
  readonly format: typeof FORMAT;
  readonly machine: Machine;
  /** The command line that repeats the run; one a line after a merge. */
  readonly command: string | null;
  readonly startedAt: string | null;
  /** Under `--shard`, the parts of the grid that these results hold. */
  readonly shards: readonly Shard[];
  /** False while the run goes on, and if it was interrupted. */
  readonly complete: boolean;
  /** Maps a parameter's name to its unit, for the axes of charts. */
  readonly parameterUnits: Readonly<Record<string, string>>;
  readonly warnings: readonly string[];
  readonly trials: readonly Trial[];
  readonly failures: readonly TrialFailure[];
}
