import type { Command } from 'commander';
import { InvalidArgumentError } from '../base/errors.js';
import type { CausalFlags } from '../profile/causal/command.js';

type WorkloadFlag = 'workload' | 'collector' | 'live' | 'heapFactor' | 'markThreads';

interface Flags extends CausalFlags, Readonly<Partial<Record<WorkloadFlag, string>>> {
  readonly param?: readonly string[];
}

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

const EXAMPLES = `
Examples:
  forkmark causal --out profile.coz -- node app.js
  forkmark causal --workload tree --collector fork --only mark,sweep`;

async function causal(command: string[], flags: Flags): Promise<void> {
  const { workload, collector, live, heapFactor, markThreads, param, duration } = flags;
  const given = [workload, collector, live, heapFactor, markThreads, param, duration];
  const isWorkload = given.some((flag) => flag !== undefined);
  if (isWorkload === command.length > 0) {
    throw new InvalidArgumentError(
      isWorkload
        ? "Give a program or a workload's options, not both."
        : 'Name a program, as in `-- node app.js`, or a workload, as in `--workload tree`.',
    );
  }
  const { runCausal } = await import('../profile/causal/command.js');
  const { parametersFrom } = await import('./bench-action.js');
  const options = {
    workloads: workload,
    collectors: collector,
    live,
    heapFactors: heapFactor,
    markThreads,
    parameters: parametersFrom(param),
  };
  await runCausal(command, isWorkload ? options : null, flags);
}

export function addCausal(program: Command): void {
  program
    .command('causal')
    .description('predict what speeding up a phase, a region or a function would gain')
    .usage('[options] -- node app.js\n       forkmark causal [options] --workload NAME')
    .argument('[command...]', 'the program to run, with its arguments')
    .option('-o, --out <file>', "the profile to add to, in Coz's format", 'profile.coz')
    .option('--html <file>', 'the page of curves (default: the name of the profile, plus .html)')
    .option('--speedups <percents>', 'the speed-ups to try', '25,50,75,100')
    .option('--only <names>', 'try these candidates alone', collect)
    .option('--functions <n>', 'try the hottest functions (default: 5 if no region is named)')
    .option(
      '--repeat <n>',
      'runs with points (default: 1), or else runs per experiment (default: 3)',
    )
    .option('--experiment-ms <ms>', 'the length that experiments grow to', '100')
    .option('--seed <n>', 'decides the order of experiments', '1')
    .optionsGroup('In place of a program:')
    .option('--workload <name|file>', 'a workload of `forkmark bench`')
    .option('--collector <name>', '(default: snapshot)')
    .option('--live <size>', "live data (default: the workload's own, or 64MiB)")
    .option('--heap-factor <factor>', "the heap's limit over the live size (default: 2.5)")
    .option('--mark-threads <n>', 'threads that mark (default: 1)')
    .option('--param <name=value>', "set one of the workload's parameters", collect)
    .option('--duration <seconds>', 'how long to run it (default: 30)')
    .addHelpText('after', EXAMPLES)
    .passThroughOptions()
    .action(causal);
}
