import { constants } from 'node:os';
import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';
import { runBench } from '../experiment/bench.js';
import { splitNominee } from '../experiment/contestants.js';
import type { BenchOptions } from '../experiment/options.js';
import type { Results } from '../experiment/result.js';
import { isFile } from '../experiment/user-module.js';
import { showProgress } from './bench-progress.js';
import { type OutputFlags, preparePublishing, STANDARD_OUTPUT } from './report-action.js';

type TextFlag =
  | 'workload'
  | 'collectors'
  | 'layout'
  | 'policy'
  | 'live'
  | 'heapFactor'
  | 'rate'
  | 'cycles'
  | 'operations'
  | 'trials'
  | 'seed'
  | 'markThreads'
  | 'shard'
  | 'timeout';

interface BenchFlags extends OutputFlags, Readonly<Partial<Record<TextFlag, string>>> {
  readonly param?: readonly string[];
  readonly verify?: boolean;
}

export function parametersFrom(assignments: readonly string[] = []): Record<string, string> {
  const lists = new Map<string, string>();
  for (const assignment of assignments) {
    const [, name, values] = /^([^=]+)=(.*)$/.exec(assignment) ?? [];
    if (name === undefined) {
      throw new InvalidArgumentError(
        `--param takes NAME=VALUES, such as writes=1,8, not ${describe(assignment)}.`,
      );
    }
    lists.set(name, `${lists.get(name) ?? ''},${values}`);
  }
  return Object.fromEntries(lists);
}

function optionsFrom(flags: BenchFlags): BenchOptions {
  const { workload, layout, policy, heapFactor, rate, param, timeout, ...others } = flags;
  const { json, csv, html, baseline, ...alike } = others;
  return {
    ...alike,
    workloads: workload,
    layouts: layout,
    policies: policy,
    heapFactors: heapFactor,
    rates: rate,
    parameters: parametersFrom(param),
    timeoutSeconds: timeout,
    json: json === STANDARD_OUTPUT ? undefined : json,
  };
}

export async function bench(flags: BenchFlags): Promise<void> {
  const itemsOf = (list?: string) => list?.split(',').map((item) => item.trim()) ?? [];
  const modules = itemsOf(flags.collectors).map((item) => splitNominee(item).head);
  const publish = preparePublishing(flags, [...itemsOf(flags.workload), ...modules.filter(isFile)]);
  const interruption = new AbortController();
  const { signal } = interruption;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    // Under npm, one Ctrl-C arrives twice, so the handler stays.
    process.on(name, () => interruption.abort(name));
  }
  const progress = showProgress();
  let results: Results | undefined;
  try {
    results = await runBench({ ...optionsFrom(flags), signal, onProgress: progress.update });
  } catch (thrown) {
    if (!signal.aborted || thrown !== signal.reason) throw thrown;
  } finally {
    progress.stop();
  }
  if (results) publish(results);
  // What a shell reports for a program that the signal ended.
  if (signal.aborted) process.exitCode = 128 + constants.signals[signal.reason as NodeJS.Signals];
}
