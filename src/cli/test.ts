import { type Command, Option } from 'commander';
import type { TestFlags } from '../testing/suite/command.js';
import { repeated } from './profile-subject.js';

export function addTest(program: Command): void {
  program
    .command('test')
    .description('run each file of a test suite in a clone of one warm process')
    .usage('[--preload MODULE]... [--isolate file|test] -- RUNNER [ARG...]')
    .argument('<command...>', 'a command that runs vitest, jest, mocha or node --test')
    .option(
      '--preload <module>',
      'a file or package to load once for all; may be repeated',
      repeated,
    )
    .addOption(
      new Option('--isolate <unit>', 'what gets a clone of its own (test: mocha and vitest)')
        .choices(['file', 'test'])
        .default('file'),
    )
    .passThroughOptions()
    .action(async (command: string[], flags: TestFlags) => {
      const { runSuite } = await import('../testing/suite/command.js');
      await runSuite(command, flags);
    });
}
