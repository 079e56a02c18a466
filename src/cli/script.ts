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
      const { runScript } = await import('../trace/script/run-script.js');
      await runScript(handlersPath, tracePath, (warning) => console.error(`forkmark: ${warning}`));
    });
}
