// The loop of every comparison, whether its trials run workloads or programs.
import { checksumFailures } from '../results/checksums.js';
import { describeMachine } from '../results/machine.js';
import {
  FORMAT,
  type Results,
  type Shard,
  type Trial,
  type TrialFailure,
} from '../results/result.js';
import { writeResults } from '../results/result-file.js';
import { watchOtherLoad } from '../trial/other-load.js';
import type { BenchOptions } from './options.js';

export interface TrialSource {
  readonly done: boolean;
  readonly trials: readonly Trial[];
  readonly failures: readonly TrialFailure[];
  readonly warnings: Iterable<string>;
  runNext(): Promise<void>;
}

const EMPTY_SHARD = 'There are more shards than rounds: this one is empty.';

type Heading = Omit<Results, 'complete' | 'warnings' | 'failures' | 'trials'>;

export const headingFor = (command: string, shard: Shard | null = null): Heading => ({
  format: FORMAT,
  machine: describeMachine(),
  command,
  startedAt: new Date().toISOString(),
  shards: shard ? [shard] : [],
  parameterUnits: {},
});

/** Saves after each trial. An abort ends it with the trials that had finished. */
export async function conduct(
  source: TrialSource,
  heading: Heading,
  { json, signal }: Pick<BenchOptions, 'json' | 'signal'>,
  moreWarnings: () => readonly string[] = () => [],
): Promise<Results> {
  const idle = source.done;
  // A workload's trial measures this for itself, and a program cannot.
  const busyShares = new Map<Trial, number | null>();
  const save = (): Results => {
    const { done } = source;
    const trials = source.trials.map((trial) => ({
      ...trial,
      busyShare: trial.busyShare ?? busyShares.get(trial) ?? null,
    }));
    const results: Results = {
      ...heading,
      complete: done,
      warnings: [...(idle ? [EMPTY_SHARD] : []), ...moreWarnings(), ...source.warnings],
      failures: [...source.failures, ...checksumFailures(trials)],
      trials,
    };
    if (json !== undefined) writeResults(json, results);
    return results;
  };
  let results: Results | undefined;
  try {
    while (!source.done) {
      const otherLoad = watchOtherLoad();
      await source.runNext();
      const last = source.trials.at(-1);
      if (last?.program && !busyShares.has(last)) busyShares.set(last, otherLoad(last.cpuMs ?? 0));
      results = save();
    }
  } catch (thrown) {
    if (!signal?.aborted || thrown !== signal.reason) throw thrown;
  }
  return results ?? save();
}
