// Compiles dist/ in a checkout. npm also runs this in an installed package, which has it already.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './native-files.mjs';

if (existsSync(join(root, 'tsconfig.json'))) {
  const { run } = await import('./run.mjs');
  run('tsc', [], { shell: true });
  await import('./bundle-flame-graph.mjs');
}
