// Harness: one-build
import assert from 'node:assert/strict';
import { runNode } from '../graph/child.mjs';
import { scratchFiles } from '../graph/fixtures.mjs';

const EXAMPLES = 'docs/examples/testing';

describe('forkmark/testing under', () => {
  const file = scratchFiles();
  const runners = {
    mocha: () => ['node_modules/mocha/bin/mocha.js', `${EXAMPLES}/mocha.example.mjs`],
    'node:test': () => ['--test', `${EXAMPLES}/node.example.mjs`],
    jest: () => [
      'node_modules/jest/bin/jest.js',
      `--config=${EXAMPLES}/jest.config.json`,
      `--cacheDirectory=${file('jest')}`,
      // For loaded machines.
      '--testTimeout=60000',
    ],
  };

  for (const [runner, args] of Object.entries(runners)) {
    const run = (env) => {
      const { status, stdout, stderr } = runNode(args(), env);
      return { status, output: stdout + stderr };
    };

    it(`${runner} passes the example`, () => {
      const { status, output } = run({ BUGS: '' });
      assert.equal(status, 0, output);
      assert.match(output, /2 passing|pass 2|3 passed/);
    });

    it(`${runner} shows the retaining path and the changed bytes`, () => {
      const { status, output } = run({ BUGS: '1' });
      assert.ok(status > 0, output);
      assert.match(output, /1 × Widget, retained by:.*resize -> \(closure\).*this -> Widget/s);
      assert.match(output, /was 03 01 02\s+now 01 02 03/);
    });
  }
});
