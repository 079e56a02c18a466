// npm test -- test/testing/isolated.slow.mjs
import assert from 'node:assert/strict';
import { RUNNERS, runExample } from './isolated-examples.mjs';

for (const runner of RUNNERS) {
  describe(`the examples of isolated() under ${runner}`, function () {
    this.timeout(600_000);

    for (const fixture of ['plain', 'pglite']) {
      it(`pass with the ${fixture} fixture`, () => {
        const { status, output } = runExample(runner, fixture);
        assert.equal(status, 0, output);
        assert.match(output, /2 passing|pass 2|2 passed/);
      });
    }

    it("show the runner's own diff and the test's output", () => {
      const { status, output } = runExample(runner, 'plain', { bugs: true });
      assert.ok(status > 0, output);
      assert.match(output, /1 failing|fail 1|1 failed/);
      assert.match(output, /sold one of item 7/);
      for (const left of [8, 9]) assert.match(output, new RegExp(`[-+] +"?left"?: ${left}`));
    });
  });
}

describe('a failure that the runner only notes fails an isolated test under', function () {
  this.timeout(600_000);

  for (const [runner, patterns] of Object.entries({
    'node:test': [/fail 1/, /cannot have subtests/],
    jest: [/2 failed, 1 passed/, /Snapshot: .*"kept"/, /expected 2 assertions, and made 1/],
    vitest: [/2 failed \| 2 passed/, /expected 1 to be 2/, /expected 2 assertions, and made 1/],
  })) {
    it(runner, () => {
      const { output } = runExample(runner, 'noted', { folder: 'test/testing/noted' });
      for (const pattern of patterns) assert.match(output, pattern);
    });
  }
});
