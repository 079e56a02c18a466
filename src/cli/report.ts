import type { Command } from 'commander';

export function addOutputOptions(command: Command): Command {
  return command
    .option('--details', 'add the medians, their intervals and the costs of a cycle')
    .option('--json <file>', 'write the results')
    .option('--csv <file>', 'write one row for each trial')
    .option('--html <file>', 'write a report with charts, as one offline page')
    .option('--baseline <file>', 'compare with earlier results, and exit 1 on a regression');
}

export function addReport(program: Command): void {
  const command = program
    .command('report')
    .description('merge result files, and show them as tables, a page or CSV')
    .argument('<results...>', 'files from `forkmark bench --json`');
  addOutputOptions(command).action(async (paths, flags) =>
    (await import('./report-action.js')).report(paths, flags),
  );
}
