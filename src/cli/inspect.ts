import type { Command } from 'commander';
import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';

interface InspectOptions {
  readonly json?: boolean;
  readonly why?: string;
  readonly diff?: string;
  readonly top: string;
}

async function inspect(
  path: string,
  { json, why, diff, ...options }: InspectOptions,
): Promise<void> {
  if (!/^[1-9]\d*$/.test(options.top)) {
    throw new InvalidArgumentError(`--top takes a positive integer, not ${describe(options.top)}.`);
  }
  const top = Number(options.top);
  const { readHeapGraph } = await import('../graph/read.js');
  const { inspectGraph } = await import('../graph/inspection.js');
  const { inspectionText } = await import('../graph/inspection-text.js');
  const earlier = diff === undefined ? undefined : await readHeapGraph(diff);
  const inspection = inspectGraph(await readHeapGraph(path), { why, earlier, top });
  for (const warning of inspection.warnings) console.error(`forkmark: warning: ${warning}`);
  console.log(json ? JSON.stringify(inspection, null, 2) : inspectionText(inspection, top));
}

export function addInspect(program: Command): void {
  program
    .command('inspect')
    .description('show what a heap file holds, what retains it and what has grown')
    .argument('<heap>', 'a .heapsnapshot or a JSON Lines graph, gzipped or not')
    .option('--json', 'print JSON, with the whole census and all growth')
    .option('--why <name>', 'show the shortest retaining path to a class, a function or an @id')
    .option('--diff <earlier>', 'show the growth since an earlier file')
    .option('--top <n>', 'rows in each table', '15')
    .action(inspect);
}
