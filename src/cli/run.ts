import type { Command } from 'commander';
import { InvalidArgumentError } from '../base/errors.js';
import type { RunOptions } from '../bench/programs/run.js';

async function run(command: string[], flags: RunOptions): Promise<void> {
  const { checkOutputs, STANDARD_OUTPUT } = await import('./report-action.js');
  const { endLike } = await import('../process/program.js');
  const { runProgram } = await import('../bench/programs/run.js');
  if (flags.json === STANDARD_OUTPUT) {
    throw new InvalidArgumentError("--json needs a file, since standard output is the program's.");
  }
  checkOutputs(flags, command);
  endLike(await runProgram(command, flags));
}

export function addRun(program: Command): void {
  program
    .command('run')
    .description("run a program that uses the Boehm collector on one of forkmark's (Linux)")
    .usage('[options] -- PROGRAM [ARG...]')
    .argument('<command...>', 'the program to run, with its arguments')
    .option('--collector <name>', "fork, stw, or boehm for the system's own library", 'fork')
    .option('--json <file>', 'write its cycles, pauses, time and memory as a result file')
    .option('--trace <file>', 'write trace events, for Perfetto')
    .passThroughOptions()
    .action(run);
}
