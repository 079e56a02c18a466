// cases/links.c checks that links are right. This checks which kind of pause clears them.
import assert from 'node:assert/strict';
import { constants } from 'node:os';
import { whyNoWriteWatch } from '../support/heaps.mjs';
import { describeLibgc, holdClones, pass } from './support/programs.mjs';

const refuse = (...calls) =>
  calls.map((call) => `${call}:${constants.errno.EPERM}:1000000`).join(',');

/** How the scene's cycles cleared links: by a remark with which watch, or in place. */
function clearings(scene, FORKMARK_TEST_FAULTS) {
  const { cycles } = pass('links', scene, 'fork', { env: { FORKMARK_TEST_FAULTS } });
  return [
    ...new Set(cycles.flatMap(({ watch, forLinks }) => watch ?? (forLinks ? 'in place' : []))),
  ];
}

describeLibgc("libgc.so.1's disappearing links", () => {
  it("are cleared by a remark with the kernel's write watch, where there is one", function () {
    if (whyNoWriteWatch()) this.skip();
    assert.deepEqual(clearings('lose_links_twice'), ['userfaultfd']);
  });

  it('are cleared by a remark that goes by sharing, where userfaultfd is refused', () => {
    assert.deepEqual(clearings('lose_links_twice', refuse('writeWatch')), ['sharing']);
  });

  it('are cleared by a mark in place, where the OS tells nothing of writes', () => {
    assert.deepEqual(clearings('lose_links_twice', refuse('writeWatch', 'pagemap')), ['in place']);
  });

  for (const call of ['writeWatch', 'scanWritten']) {
    for (const name of [
      'keeps_a_target_revived_into_an_old_object',
      'keeps_a_target_revived_into_a_large_typed_array',
      'keeps_a_target_revived_before_the_program_forks',
    ]) {
      it(`${name.replaceAll('_', ' ')} when ${call} fails`, () => {
        const held = holdClones(30);
        const FORKMARK_TEST_FAULTS = `${held.FORKMARK_TEST_FAULTS},${refuse(call)}`;
        const { cycles } = pass('links', name, 'stress', {
          env: { ...held, FORKMARK_TEST_FAULTS },
        });
        assert.ok(cycles.some((cycle) => cycle.linkPauseMs > 0));
      });
    }
  }

  it("are cleared after the program has taken the watch's descriptors for itself", () => {
    pass('links', 'close_every_descriptor', 'fork', { env: holdClones(30) });
  });
});
