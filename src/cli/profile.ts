import type { Command } from 'commander';
import type { ProfileFlags } from '../profile/cpu/command.js';
import { addWorkloadOptions, programOrWorkload, repeated } from './profile-subject.js';

export function addProfile(program: Command): void {
  const profile = program
    .command('profile')
    .description("show where a program's threads, and the collector's, spend CPU time")
    .usage(
      '[options] --out FILE -- node app.js\n       forkmark profile [options] --out FILE --workload NAME',
    )
    .requiredOption(
      '-o, --out <file>',
      'a .cpuprofile, .folded or .html file to write; may be repeated',
      repeated,
    )
    .option('--idle', 'charge elapsed time, so that sleeping threads count too')
    .option('--method <name>', 'signal (default on Linux) or poll, which needs no signal')
    .option('--interval <ms>', 'time between samples', '1');
  addWorkloadOptions(profile)
    .option('--cycles <n>', 'the length of the timed run, in cycles')
    .option('--operations <n>', 'its length in operations')
    .option('--seed <n>', "decides the workload's random numbers")
    .action(async (command: string[], flags: ProfileFlags & Record<string, string>) => {
      const { cycles, operations, seed } = flags;
      const what = await programOrWorkload(command, flags, { cycles, operations, seed });
      const { runProfile } = await import('../profile/cpu/command.js');
      await runProfile(what, flags);
    });
}
