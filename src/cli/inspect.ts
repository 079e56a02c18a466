import type { Command } from 'commander';
import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';

interface InspectOptions {
  readonly json?: boolean;
  readonly why?: string;
  readonly diff?: string;
  readonly top: string;
}

/** A path takes a dozen lines, so fewer are printed than rows, unless --top is given. */
const DEFAULT_PATHS = 5;

async function inspect(
  path: string,
  { json, why, diff, ...options }: InspectOptions,
  command: Command,
): Promise<void> {
  if (!/^[1-9]\d*$/.test(options.top)) {
    throw new InvalidArgumentError(`--top takes a positive integer, not ${describe(options.top)}.`);
  }
  const top = Number(options.top);
  const paths = json || command.getOptionValueSource('top') !== 'default' ? top : DEFAULT_PATHS;
  const { readHeapGraph } = await import('../graph/read.js');
  const { inspectGraph } = await import('../graph/inspection.js');
  const { inspectionText } = await import('../graph/inspection-text.js');
  const earlier = diff === undefined ? undefined : await readHeapGraph(diff);
  const inspection = inspectGraph(await readHeapGraph(path), { why, earlier, top, paths });
  for (const warning of inspection.warnings) console.error(`forkmark: warning: ${warning}`);
  console.log(json ? JSON.stringify(inspection, null, 2) : inspectionText(inspection, top));
}

export function addInspect(program: Command): void {
  program
    .command('inspect')
    .description('show what a heap file holds, what retains it and what has grown')
    .argument('<heap>', 'a .heapsnapshot or a JSON Lines graph, gzipped or not')
    .option('--json', 'print JSON, with the whole census and all growth')
    .option('--why <name>', 'show what retains a class, a function or an @id, grouped by path')
    .option('--diff <earlier>', 'show the containers and classes that grew since an earlier file')
    .option('--top <n>', `rows in each table, and paths (${DEFAULT_PATHS} unless given)`, '15')
    .action(inspect);
}
