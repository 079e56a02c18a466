import type { Command } from 'commander';

export function addScript(program: Command): void {
  program
    .command('script')
    .description("run a module's handlers on every event of a trace")
    .argument('<handlers>', 'a module that exports begin, handlers, unhandled or end')
    .argument(
      '<trace>',
      "trace-event JSON, forkmark's or Node's, perhaps gzipped; - for standard input",
    )
    .action(async (handlersPath: string, tracePath: string) => {
      const { loadScript } = await import('../profile/script/load-script.js');
      const { runScript } = await import('../profile/script/run-script.js');
      const warn = (warning: string) => console.error(`forkmark: ${warning}`);
      const { script, warnings } = await loadScript(handlersPath);
      warnings.forEach(warn);
      (await runScript(script, tracePath)).forEach(warn);
    });
}
