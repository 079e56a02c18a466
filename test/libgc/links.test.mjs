// cases/links.c checks that links are right. This checks which kind of pause clears them.
import assert from 'node:assert/strict';
import { constants } from 'node:os';
import { whyNoWriteWatch } from '../support/heaps.mjs';
import { describeLibgc, holdClones, pass } from './support/programs.mjs';

function clearings(scene, env) {
  const { cycles } = pass('links', scene, 'fork', { env });
  return {
    byPass: cycles.some((cycle) => cycle.linkPauseMs > 0),
    inPlace: cycles.some((cycle) => cycle.forLinks),
  };
}

describeLibgc("libgc.so.1's disappearing links", () => {
  it('are cleared with no mark in place, where there is a write watch', function () {
    if (whyNoWriteWatch()) this.skip();
    assert.deepEqual(clearings('lose_links_twice'), { byPass: true, inPlace: false });
  });

  for (const call of ['writeWatch', 'scanWritten']) {
    it(`are cleared by a mark in place when ${call} fails`, () => {
      const env = { FORKMARK_TEST_FAULTS: `${call}:${constants.errno.EPERM}:1000000` };
      assert.deepEqual(clearings('lose_links_twice', env), { byPass: false, inPlace: true });
    });
  }

  it("are cleared after the program has taken the watch's descriptors for itself", () => {
    pass('links', 'close_every_descriptor', 'fork', { env: holdClones(30) });
  });
});
