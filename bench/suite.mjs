// A suite whose files each need a seeded PGlite: under its runner alone, and under `forkmark test`.
//
//   node bench/suite.mjs [vitest | node] [FILES]
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { copyFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { withScratchFolder } from '../dist/process/scratch.js';
import { root } from '../scripts/build/native-files.mjs';

// The runner alone gets every core too.
const CORES = availableParallelism();
const RUNNERS = {
  vitest: {
    module: 'vitest',
    args: [join(root, 'node_modules/vitest/vitest.mjs'), 'run', `--maxWorkers=${CORES}`],
  },
  node: { module: 'node:test', args: ['--test', `--test-concurrency=${CORES}`] },
};

const [name = 'vitest', count = '40'] = process.argv.slice(2);
assert.ok(Object.hasOwn(RUNNERS, name), `Choose vitest or node, not '${name}'.`);
assert.match(count, /^[1-9]\d*$/, `'${count}' is not a number of files.`);
const { module, args } = RUNNERS[name];

const TEST_FILE = `
import assert from 'node:assert/strict';
import { test } from '${module}';
import { db } from './seeded-db.mjs';
import { countUsers } from './shop.cjs';

test('deletes 100 users', async () => {
  assert.equal((await db.query('delete from users where id <= 100')).affectedRows, 100);
  assert.equal(await countUsers(db), 49_900);
  await db.close();
});`;

function seconds(cwd, nodeArgs) {
  const startMs = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, nodeArgs, {
    cwd,
    encoding: 'utf8',
  });
  assert.equal(status, 0, stdout + stderr);
  return (performance.now() - startMs) / 1000;
}

await withScratchFolder(async (folder) => {
  symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'), 'junction');
  for (const file of ['seeded-db.mjs', 'shop.cjs']) {
    copyFileSync(join(root, 'docs/examples/suite', file), join(folder, file));
  }
  for (let at = 0; at < Number(count); at++)
    writeFileSync(join(folder, `${at}.test.mjs`), TEST_FILE);
  const forkmark = [join(root, 'dist/cli/main.js'), 'test', '--preload', './seeded-db.mjs', '--'];
  const cloned = seconds(folder, [...forkmark, process.execPath, ...args]);
  const alone = seconds(folder, args);
  console.log(`${count} files under ${name}, each with a PGlite of 50,000 rows, on ${CORES} cores`);
  console.log(`  alone          ${alone.toFixed(1).padStart(6)} s`);
  console.log(
    `  forkmark test  ${cloned.toFixed(1).padStart(6)} s, ${(cloned / alone).toFixed(2)} of that`,
  );
});
