import type { Command } from 'commander';
import type { ProfileFlags } from '../profile/cpu/command.js';

export function addProfile(program: Command): void {
  program
    .command('profile')
    .description("show where a program's threads, and the collector's, spend CPU time")
    .usage('[options] --out FILE -- node app.js')
    .argument('<command...>', 'the program to run, with its arguments')
    .requiredOption(
      '-o, --out <file>',
      'a .cpuprofile, .folded or .html file to write; may be repeated',
      (path, earlier: string[] = []) => [...earlier, path],
    )
    .option('--idle', 'charge elapsed time, so that sleeping threads count too')
    .option('--method <name>', 'signal (default on Linux) or poll, which needs no signal')
    .option('--interval <ms>', 'time between samples', '1')
    .passThroughOptions()
    .action(async (command: string[], flags: ProfileFlags) => {
      const { runProfile } = await import('../profile/cpu/command.js');
      await runProfile(command, flags);
    });
}
