// What the runner and a trial's process say to each other. The request is the process's argument;
// the replies are JSON lines on a pipe of their own, which leaves standard output to the workload.
import type { Parameter } from '../../base/parameters.js';
import type { Collector } from '../../collect/collectors.js';
import type { Cell, ContestantIdentity, Measurement } from '../results/result.js';
import type { Tuning } from './tuning.js';

export const REPLY_FD = 3;

/** What the runner must know of a collector, be it built in or a user's. */
export interface CollectorFacts extends Pick<Collector, 'image'> {
  readonly collector: string;
  readonly declared: Readonly<Record<string, Parameter>>;
}

export interface Contestant extends ContestantIdentity, CollectorFacts {
  readonly collector: string;
  /** The absolute path of a variant's module. */
  readonly module: string | null;
  /** The item of `--collectors` that means this contestant alone. */
  readonly spelling: string;
}

/** What the runner must know of a workload. It never loads one itself. */
export interface WorkloadFacts {
  readonly name: string;
  readonly defaultLiveBytes: number | null;
  readonly defaultOperations: number;
  readonly parameters: Readonly<Record<string, Parameter>>;
  readonly runsOnV8: boolean;
}

/** What the runner must know of a variant. It never loads one itself. */
export interface VariantFacts extends Tuning, CollectorFacts {
  readonly name: string;
  /** True if the collector is the user's own, and not a built-in one. */
  readonly isOwn: boolean;
  readonly markThreads: number | null;
}

/** The work that every contestant of a cell does. */
export interface Plan {
  /** The warm-up's count is even: half run before the heap's first cycle, and half from its start. */
  readonly warmUpOperations: number;
  readonly operations: number;
  readonly bytesPerOperation: number;
  /** Whether a trial that is short of cycles should do more operations. */
  readonly mayOverrun: boolean;
}

export interface TrialRequest {
  /** A workload's name, or the absolute path of its file. */
  readonly source: string;
  readonly cell: Cell;
  readonly contestant: Contestant;
  readonly limitBytes: number;
  readonly seed: number;
  readonly cycles: number;
  /** The trial does this many operations even if its cycles take fewer. */
  readonly fewestOperations: number;
  /** A number of operations that the user chose, in place of `cycles`. */
  readonly operations: number | null;
  /** The plan is null in the first trial of a cell, which makes it. */
  readonly plan: Plan | null;
  /** The rate at which to go on after the timed run, if at all. */
  readonly loadRate: number | null;
  readonly heartbeatMs: number;
  /** The open trace to join, and this process's name in it. */
  readonly trace: { readonly path: string; readonly processName: string } | null;
}

export interface Jobs {
  variant: { request: { readonly source: string }; answer: VariantFacts };
  workload: { request: { readonly source: string }; answer: WorkloadFacts };
  plan: { request: TrialRequest; answer: Plan };
  pilot: {
    request: TrialRequest;
    answer: { opsPerSecond: number; peakMemoryBytes: number; plan: Plan };
  };
  trial: { request: TrialRequest; answer: { measurement: Measurement; plan: Plan } };
}

export type Job = { [Kind in keyof Jobs]: { kind: Kind } & Jobs[Kind]['request'] }[keyof Jobs];

export type Stage = 'loading' | 'setup' | 'warm-up' | 'run' | 'run under load' | 'checksum';

export interface Heartbeat {
  readonly stage: Stage;
  /** How much of the trial's operations is done, from 0 to 1. */
  readonly fraction: number;
}

/** The message of a failure starts with this if no operation had run yet. */
export const IN_SETUP = 'In setup: ';

export interface Cause {
  readonly code: string;
  readonly message: string;
}

export type Outcome<Answer> = { readonly answer: Answer } | { readonly failure: Cause };
export type Reply<Answer> = Heartbeat | Outcome<Answer>;
