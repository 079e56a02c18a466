import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { isolated } from 'forkmark/testing';
import { canCloneRuntime } from '../snapshot/support.mjs';
import { runExample } from './isolated-examples.mjs';

describe('isolated', () => {
  it('names the mistake in a wrong call', async () => {
    assert.throws(() => isolated('title'), /isolated\(\) takes a function/);
    assert.throws(() => isolated(() => {}, { timeout: 5 }), /Did you mean 'timeoutMs'/);
    await assert.rejects(isolated((done) => done())(), /no `done` callback/);
  });

  if (!canCloneRuntime) return;

  it("passes on the runner's this and arguments, and drops the result", async () => {
    const self = { calls: 0 };
    const test = isolated(function (a, b) {
      assert.deepEqual([++this.calls, a, b], [1, 'a', 'b']);
      return () => 'no structured clone takes this';
    });
    assert.equal(test.length, 0);
    assert.equal(await test.call(self, 'a', 'b'), undefined);
    assert.equal(self.calls, 0);
  });

  it('ends the clone when the runner gives the test up', async () => {
    const endless = isolated(() => sleep(600_000));
    await assert.rejects(endless({ signal: AbortSignal.timeout(20) }), { name: 'TimeoutError' });
    const likeMocha = { runnable() {}, timeout: () => 20 };
    await assert.rejects(endless.call(likeMocha), { code: 'ERR_RUN_TIMEOUT' });
  });

  // isolated.slow.mjs has every runner and fixture. This one gives its tests a console of its own.
  it("shows jest's diff and the test's output", function () {
    this.timeout(300_000);
    const { output } = runExample('jest', 'plain', { bugs: true });
    assert.match(output, /1 failed, 1 passed/);
    assert.match(output, /console\.log\s+sold one of item 7/);
    assert.match(output, /- +"left": 9,\s+\+ +"left": 8,/);
  });
});
