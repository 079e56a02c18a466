// What passes between `forkmark causal` and the threads of the program. Their side is in inside/.
//
// A *candidate* is code that can be sped up virtually. A *point* is where progress is counted.
// An *experiment* is a stretch of time with one candidate sped up by one percentage.

export type CandidateKind = 'phase' | 'region' | 'function';

/** A candidate is `KIND:NAME`, which keeps a region called 'merge' apart from the collector's phase. */
export const kindOf = (key: string) => key.slice(0, key.indexOf(':')) as CandidateKind;
export const nameOf = (key: string): string => key.slice(key.indexOf(':') + 1);

export const isWanted = (key: string, { only }: Schedule): boolean =>
  only.length === 0 || only.includes(nameOf(key));

/** Fewer visits to a point say too little, here as in Coz's viewer. */
export const LEAST_VISITS = 5;

/** The point of a program that has none. A run counts as 100 visits: its percent. */
export const WHOLE_RUN = 'whole run';

export type Selection = Readonly<{ candidate: string; percent: number }>;

export interface Schedule {
  /** The speed-ups to try besides 0. */
  readonly percents: readonly number[];
  readonly experimentMs: number;
  readonly seed: number;
  /** Names of candidates; empty for all. */
  readonly only: readonly string[];
}

export interface Wrapping {
  /** A wrapped function calls the hooks with its index in this list. */
  readonly names: readonly string[];
  readonly hasModules: boolean;
  /** Maps a path to the file's text before and after wrapping. */
  readonly files: ReadonlyMap<string, { readonly before: string; readonly after: string }>;
}

export interface RunSettings extends Schedule {
  /** One experiment for the whole run, in place of the schedule. */
  readonly fixed?: Selection;
  readonly wrapping?: Wrapping;
  /** Nothing counts until the timed run begins. */
  readonly hasSetUp?: boolean;
  /** Each thread reports its `code`. That takes time, so no run that is timed whole does it. */
  readonly listsCode?: boolean;
}

/**
 * What an experiment saw at one point. At a latency point, which alone has `departures`, the visits
 * are the arrivals and the time is that in flight: by Little's law their ratio is the mean latency.
 */
export interface Count {
  readonly point: string;
  readonly timeNs: number;
  readonly visits: number;
  readonly departures?: number;
}

export interface Experiment extends Selection {
  /** Experiments that ran close together in time share it. */
  readonly round: string;
  /** Virtual: the elapsed time less the delay. */
  readonly durationNs: number;
  readonly delayNs: number;
  readonly counts: readonly Count[];
}

export interface ThreadSummary extends Record<'startNs' | 'endNs' | 'busyNs' | 'delayNs', number> {
  readonly main: boolean;
  /** Counts the outermost calls of each wrapped function. */
  readonly calls: readonly number[];
}

/** What one thread ran. `sources` are paths, or null if they cannot be known. */
export type ThreadCode = Readonly<{ node: string; sources: readonly string[] | null }>;

/** A report holds some of these. */
export interface Findings {
  /** Every one that ran, even if `only` left it out. */
  readonly candidate: string;
  readonly point: string;
  readonly experiment: Experiment;
  readonly thread: ThreadSummary;
  readonly code: ThreadCode;
  readonly warning: string;
}

/** What a program's marks call. */
export interface Hooks extends Record<'progress' | 'begin' | 'end', (name: string) => void> {
  region<Result>(name: string, body: () => Result): Result;
  wait<Result>(block: () => Result): Result;
  notify(): void;
  batchEnded(operations: number, faults: number): void;
}

/** The thread's profiler is a global, so that wrapped source and any copy of forkmark can find it. */
export const HOOKS_GLOBAL = '__forkmarkCausal';
export const findHooks = (): Hooks | undefined => Reflect.get(globalThis, HOOKS_GLOBAL);
