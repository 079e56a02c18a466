import type { Command } from 'commander';
import type { CausalFlags } from '../profile/causal/command.js';
import { addWorkloadOptions, programOrWorkload, repeated } from './profile-subject.js';

const EXAMPLES = `
Examples:
  forkmark causal --out profile.coz -- node app.js
  forkmark causal --workload tree --collector fork --only mark,faults`;

export function addCausal(program: Command): void {
  const causal = program
    .command('causal')
    .description('predict what speeding up a phase, a region or a function would gain')
    .usage('[options] -- node app.js\n       forkmark causal [options] --workload NAME')
    .option('-o, --out <file>', "the profile, in Coz's format; like runs add to it", 'profile.coz')
    .option('--html <file>', 'the page of curves (default: the name of the profile, plus .html)')
    .option('--speedups <percents>', 'the speed-ups to try', '25,50,75,100')
    .option('--only <names>', 'try these candidates alone', repeated)
    .option('--functions <n>', 'try the hottest functions (default: 5 if no region is named)')
    .option(
      '--repeat <n>',
      'runs with points (default: 1), or else runs per experiment (default: 3)',
    )
    .option('--experiment-ms <ms>', 'the length that experiments grow to', '100')
    .option('--seed <n>', 'decides the order of experiments', '1');
  addWorkloadOptions(causal)
    .option('--duration <seconds>', 'how long to run it (default: 30)')
    .addHelpText('after', EXAMPLES)
    .action(async (command: string[], flags: CausalFlags) => {
      const what = await programOrWorkload(command, flags, {}, flags.duration !== undefined);
      const { runCausal } = await import('../profile/causal/command.js');
      await runCausal(what, flags);
    });
}
