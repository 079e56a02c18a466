// Harness: one-build
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { runBench } from 'forkmark';
import { scratchFolder } from '../../support/results.mjs';

const MAIN = fileURLToPath(new URL('../../../dist/cli/main.js', import.meta.url));

describe('a workload in TypeScript', () => {
  const path = scratchFolder();
  function bench(...nodeFlags) {
    writeFileSync(
      path('mine.mts'),
      `const answer: number = 42;
       export default { setup: () => ({ operation() {}, checksum: () => answer }) };`,
    );
    const words =
      'bench --workload mine.mts --collectors stw --live 1m --rate max --trials 1 --csv -';
    const options = { cwd: path(), encoding: 'utf8' };
    return spawnSync(process.execPath, [...nodeFlags, MAIN, ...words.split(' ')], options);
  }

  it('runs where Node strips types, and otherwise says how', () => {
    const { status, stdout, stderr } = bench();
    if (process.allowedNodeEnvironmentFlags.has('--experimental-strip-types')) {
      assert.match(stdout, /,42,/, stderr);
    } else {
      assert.equal(status, 2);
      assert.match(stderr, /mine\.mts cannot be loaded.*Use Node 22\.6 or later.*--import tsx/);
    }
  });

  it('is told how to be a module in a CommonJS package, as JavaScript is', async () => {
    writeFileSync(path('package.json'), '{ "type": "commonjs" }');
    writeFileSync(path('mine.js'), 'export default {};');
    await assert.rejects(
      runBench({ workloads: path('mine.js') }),
      /end its name in \.mjs or \.mts/,
    );
  });

  it('runs under the loader that forkmark itself was started with', () => {
    writeFileSync(
      path('hooks.mjs'),
      `import { readFileSync } from 'node:fs';
       export const load = (url, context, next) => url.endsWith('.mts')
         ? { format: 'module', shortCircuit: true,
             source: readFileSync(new URL(url), 'utf8').replace(': number = 42', ' = 43') }
         : next(url, context);`,
    );
    writeFileSync(
      path('loader.mjs'),
      "import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);",
    );
    const { stdout, stderr } = bench('--import', './loader.mjs');
    assert.match(stdout, /,43,/, stderr);
  });
});
