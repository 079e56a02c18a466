// `forkmark test` has four kinds of process:
//
// 1. The launcher (command.ts) runs the user's command, with hook.ts loaded into each Node.
// 2. The runner's own process finds the files and reports. runners/ makes it start one worker for
//    each file or test, and spawn.ts stands in for those starts.
// 3. The warm process (warm/) loads the preloads, and clones itself for each start.
// 4. A worker (worker/) is that clone, or a fresh process. It runs the script that the runner asked
//    for, with the descriptors that the runner gave it, and ends as a process does.
export type RunnerName = 'node' | 'mocha' | 'jest' | 'vitest';

export interface Preload {
  /** As the user typed it. */
  readonly name: string;
  /** What `require` finds. A package may have an entry for `import` alone. */
  readonly path: string | undefined;
  readonly isPackage: boolean;
}

export interface Settings {
  readonly preloads: readonly Preload[];
  readonly isolate: 'file' | 'test';
  /** Where the command was given, and so where packages are looked for. */
  readonly folder: string;
}

/** What all the workers of one warm process have in common. */
export interface Recipe extends Settings {
  readonly runner: RunnerName;
  /** The script that the runner starts, unless that is the test file. */
  readonly entry: string | undefined;
}

/** What one worker is to run. */
export interface Job {
  readonly script: string;
  readonly args: readonly string[];
  readonly execArgv: readonly string[];
  /** The modules of `--require` and `--import`, which each worker loads for itself. */
  readonly requires: readonly string[];
  readonly imports: readonly string[];
  /** The variables that the warm process goes without. */
  readonly env: Readonly<Record<string, string>>;
}

/** Each runner's part in the warm process and in the workers. */
export interface WorkerSide {
  /** Loads what every worker would. `sample` comes from the runner's process. */
  warmUp?(entry: string, sample: unknown): Promise<void>;
  /** In a worker, just before its script. */
  beforeScript?(job: Job): void;
}

/** To the warm process. The descriptors of a `start` come before it, on their own socket. */
export type Request =
  | { readonly kind: 'warm'; readonly recipe: Recipe; readonly sample: unknown }
  | { readonly kind: 'start'; readonly id: number; readonly job: Job }
  | { readonly kind: 'kill'; readonly id: number; readonly signal: number };

export type Reply =
  | { readonly kind: 'ready' }
  | { readonly kind: 'refused' | 'cannotClone'; readonly reason: string }
  | { readonly kind: 'started'; readonly id: number; readonly pid: number }
  | {
      readonly kind: 'ended';
      readonly id: number;
      readonly status: number;
      readonly signal: string;
    };

/** In the warm process. A clone may give the first number to its runner's channel. */
export const DESCRIPTORS_FD = 3;
export const CONTROL_FD = 4;

/** Holds the recipe and the job of a worker that is a fresh process. */
export const FRESH_VARIABLE = 'FORKMARK_TEST_WORKER';
/** Holds what a runner's own process tells one worker. */
export const ASSIGNMENT_VARIABLE = 'FORKMARK_TEST_ASSIGNMENT';
