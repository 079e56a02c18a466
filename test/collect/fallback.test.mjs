// Harness: mostly-asleep
import assert from 'node:assert/strict';
import { constants } from 'node:os';
import { NULL } from 'forkmark';
import {
  armFault,
  cleanUpAfterEach,
  concurrent,
  delayNextMark,
  has,
  links,
  openHeap,
  sumUpTo,
} from '../support/heaps.mjs';

const { ENOMEM, EAGAIN } = constants.errno;

/** Runs a cycle that `sabotage` ruins, and checks that it cost one fallback and no object. */
async function fallsBack(collector, code, message, { before, during }) {
  const heap = openHeap({ collector });
  const { build, sum } = links(heap);
  const old = heap.root(build(20_000));
  const weak = heap.weak(build(5));
  before?.();
  const pending = heap.collect();
  const young = heap.root(build(100));
  during?.(heap);
  const cycle = await pending;
  assert.equal(cycle.fallback?.code, code);
  assert.match(cycle.fallback.message, message);
  assert.deepEqual(
    [sum(old.ref), sum(young.ref), weak.deref()],
    [sumUpTo(20_000), sumUpTo(100), NULL],
  );
  const following = await heap.collect();
  assert.deepEqual(
    [following.fallback, following.liveObjects, heap.stats().fallbacks],
    [null, 20_100, 1],
  );
}

describe('a failed marker', () => {
  cleanUpAfterEach();

  for (const collector of concurrent) {
    it(`under ${collector} has its partial marks discarded`, () =>
      fallsBack(collector, 'ERR_MARKER_DIED', /marker/, {
        // A clone uses up only its own copy of the fault.
        before: () => armFault('mark', 1, 1e6),
        during: (heap) => heap.once('cycle', () => armFault('mark', 0, 0)),
      }));

    it(`under ${collector} is not replaced inside alloc, where a local may hold a ref`, () => {
      const heap = openHeap({ collector, limit: '2MiB' });
      const { Link, build, sum } = links(heap);
      delayNextMark(50);
      armFault('mark', 1);
      heap.collect().catch(() => {});
      const unrooted = build(100);
      assert.throws(() => build(1e6), { code: 'ERR_HEAP_EXHAUSTED' });
      assert.equal(sum(unrooted), sumUpTo(100));
      armFault('mark', 0, 0);
      heap.safepoint();
      assert.deepEqual([heap.stats().fallbacks, Link.is(unrooted)], [1, false]);
    });
  }
});

(has('fork') ? describe : describe.skip)('a failed fork', () => {
  cleanUpAfterEach();

  const signalled = (signal) => ({
    before: () => delayNextMark(60_000),
    during: (heap) => {
      process.kill(heap.stats().clonePid, signal);
      armFault('markDelayMs', 0, 0);
    },
  });

  for (const [code, message] of [
    [ENOMEM, /fork: .*memory/],
    [EAGAIN, /fork: .*unavailable/],
  ]) {
    it(`falls back when the call fails with error ${code}`, () =>
      fallsBack('fork', 'ERR_CAPTURE_FAILED', message, { before: () => armFault('fork', code) }));
  }

  it('falls back when the clone is killed', () =>
    fallsBack('fork', 'ERR_MARKER_DIED', /killed by signal 9/, signalled('SIGKILL')));

  it("falls back on SIGTERM to the clone, without running the parent's handler", async () => {
    const handler = () => assert.fail('the handler ran');
    process.on('SIGTERM', handler);
    try {
      await fallsBack('fork', 'ERR_MARKER_DIED', /killed by signal 15/, signalled('SIGTERM'));
    } finally {
      process.off('SIGTERM', handler);
    }
  });

  it('kills and reaps a clone that is stopped', async () => {
    const { before, during } = signalled('SIGSTOP');
    let pid;
    await fallsBack('fork', 'ERR_MARKER_STALLED', /no progress/, {
      before,
      during(heap) {
        pid = heap.stats().clonePid;
        during(heap);
      },
    });
    assert.throws(() => process.kill(pid, 0), { code: 'ESRCH' });
  });
});

(has('remap') ? describe : describe.skip)('a failed remap', () => {
  cleanUpAfterEach();

  for (const call of ['mremap', 'freeze']) {
    it(`falls back when the ${call} fails`, () =>
      fallsBack('remap', 'ERR_CAPTURE_FAILED', /memory/, { before: () => armFault(call, ENOMEM) }));
  }

  for (const call of ['pagemap', 'setAside', 'thaw']) {
    it(`loses no write when the merge's ${call} fails`, async () => {
      const heap = openHeap({ collector: 'remap' });
      const { build, sum, value } = links(heap);
      const list = heap.root(build(300_000)).ref;
      armFault(call, ENOMEM, 2);
      for (let round = 1; round <= 2; round++) {
        const pending = heap.collect();
        value.set(list, value.get(list) + 1);
        assert.equal((await pending).fallback, null);
        assert.equal(sum(list), sumUpTo(300_000) + round);
      }
    });
  }
});
