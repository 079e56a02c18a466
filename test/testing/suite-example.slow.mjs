// npm test -- test/testing/suite-example.slow.mjs
import assert from 'node:assert/strict';
import { runNode } from '../graph/child.mjs';
import { RUNNERS } from './project.mjs';

const EXAMPLE = 'docs/examples/suite';

describe('the example of forkmark test', function () {
  this.timeout(0);

  it('gives each test the seeded PGlite', () => {
    const flags = ['--preload', `${EXAMPLE}/seeded-db.mjs`, '--isolate', 'test'];
    const command = [...RUNNERS.mocha, `${EXAMPLE}/users.example.mjs`];
    const { status, stdout, stderr } = runNode([
      'dist/cli/main.js',
      'test',
      ...flags,
      '--',
      ...command,
    ]);
    assert.equal(status, 0, stdout + stderr);
    assert.match(stdout, /2 passing/);
  });
});
