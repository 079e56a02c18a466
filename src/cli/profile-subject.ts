// What `profile` and `causal` both run: a program, or a workload.
import type { Command } from 'commander';
import { InvalidArgumentError } from '../base/errors.js';
import type { BenchOptions } from '../bench/runner/options.js';

type WorkloadFlags = Readonly<Record<string, string | undefined> & { param?: string[] }>;

export const repeated = (value: string, earlier: string[] = []) => [...earlier, value];

export const addWorkloadOptions = (command: Command): Command =>
  command
    .argument('[command...]', 'the program to run, with its arguments')
    .passThroughOptions()
    .optionsGroup('In place of a program:')
    .option('--workload <name|file>', 'a workload of `forkmark bench`, without its set-up')
    .option('--collector <name>', '(default: snapshot)')
    .option('--live <size>', "live data (default: the workload's own, or 64MiB)")
    .option('--heap-factor <factor>', "the heap's limit over the live size (default: 2.5)")
    .option('--layout <name>', 'inline (the default) or split')
    .option('--policy <name>', 'when a cycle starts (default: latest)')
    .option('--mark-threads <n>', 'threads that mark (default: 1)')
    .option('--param <name=value>', "set one of the workload's parameters", repeated);

/** `more` are the command's own options of a workload. `hasOthers` says that it was given any besides. */
export async function programOrWorkload(
  command: string[],
  flags: object,
  more: BenchOptions,
  hasOthers = false,
): Promise<string[] | BenchOptions> {
  const { workload, collector, live, heapFactor, layout, policy, markThreads, param } =
    flags as WorkloadFlags;
  const options = {
    ...{ workloads: workload, collectors: collector, live, heapFactors: heapFactor },
    ...{ layouts: layout, policies: policy, markThreads, ...more },
  };
  const isWorkload = hasOthers || [param, ...Object.values(options)].some((v) => v !== undefined);
  if (isWorkload === command.length > 0) {
    throw new InvalidArgumentError(
      isWorkload
        ? "Give a program or a workload's options, not both."
        : 'Name a program, as in `-- node app.js`, or a workload, as in `--workload tree`.',
    );
  }
  if (!isWorkload) return command;
  const { parametersFrom } = await import('./bench-action.js');
  return { ...options, parameters: parametersFrom(param) };
}
