// What passes between `forkmark causal` and the threads of the program. Their side is in inside/.
//
// A *candidate* is code that can be sped up virtually. A *point* is where progress is counted.
// An *experiment* is a stretch of time with one candidate sped up by one percentage.

export type CandidateKind = 'phase' | 'region' | 'function';

/** The kind keeps a region called 'merge' apart from the collector's phase. */
export type CandidateKey = `${CandidateKind}:${string}`;

export const kindOf = (key: CandidateKey) => key.slice(0, key.indexOf(':')) as CandidateKind;
export const nameOf = (key: CandidateKey): string => key.slice(key.indexOf(':') + 1);

/** Fewer visits to a point say too little, here as in Coz's viewer. */
export const LEAST_VISITS = 5;

/** The point of a program that has none. A run counts as 100 visits: its percent. */
export const WHOLE_RUN = 'whole run';

export interface Selection {
  readonly candidate: CandidateKey;
  readonly percent: number;
}

/** Functions to wrap, and the source files in which that has been done. */
export interface Wrapping {
  /** A wrapped function calls the hooks with its index in this list. */
  readonly names: readonly string[];
  /** Whether any of the files may be an ES module. */
  readonly hasModules: boolean;
  /** By path. A file is replaced only if it is loaded with the text `before`. */
  readonly files: ReadonlyMap<string, { readonly before: string; readonly after: string }>;
}

export interface Schedule {
  /** The speed-ups to try besides 0. */
  readonly percents: readonly number[];
  readonly experimentMs: number;
  readonly seed: number;
}

export interface RunSettings {
  readonly schedule: Schedule;
  /** Names of candidates; empty for all. */
  readonly only: readonly string[];
  /** One experiment for the whole run, in place of the schedule. */
  readonly fixed?: Selection;
  readonly wrapping?: Wrapping;
  /** Nothing counts until the timed run begins. */
  readonly hasSetUp?: boolean;
}

export interface Requests {
  readonly arrivals: number;
  readonly departures: number;
  /** Virtual time in flight, summed over the requests. */
  readonly inFlightNs: number;
}

export interface Experiment extends Selection {
  /** Experiments that ran close together in time share it. */
  readonly round: string;
  /** Virtual: the elapsed time less the delay. */
  readonly durationNs: number;
  readonly delayNs: number;
  /** By throughput point. */
  readonly visits: ReadonlyMap<string, number>;
  /** By latency point. */
  readonly requests: ReadonlyMap<string, Requests>;
}

export interface ThreadSummary {
  readonly pid: number;
  readonly main: boolean;
  readonly startNs: number;
  readonly endNs: number;
  /** Not waiting, nor idle in the event loop. A main thread's includes its process's markers. */
  readonly busyNs: number;
  readonly delayNs: number;
  /** Outermost calls of each wrapped function. */
  readonly calls: readonly number[];
}

export type Report =
  | { readonly candidate: CandidateKey }
  | { readonly point: string }
  | { readonly experiment: Experiment }
  | { readonly thread: ThreadSummary }
  | { readonly warning: string };

/** What `forkmark/causal` calls, if the program runs under the profiler. */
export interface Hooks {
  progress(name: string): void;
  begin(name: string): void;
  end(name: string): void;
  region<Result>(name: string, body: () => Result): Result;
  wait<Result>(block: () => Result): Result;
  notify(): void;
  enterFunction(index: number): void;
  leaveFunction(index: number): void;
  /** After some operations of a workload, with the page faults that its thread has had so far. */
  batchEnded(operations: number, faults: number): void;
}

/** The hooks are a global, so that wrapped source and any copy of forkmark can find them. */
export const HOOKS_GLOBAL = '__forkmarkCausal';
