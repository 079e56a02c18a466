// Harness: one-build
import assert from 'node:assert/strict';
import { Heap, policies } from 'forkmark';
import { cleanUpAfterEach, collecting, links, openHeap, spin, sumUpTo } from '../support/heaps.mjs';

const MiB = 2 ** 20;

/** Allocates garbage, and returns the used bytes at which each cycle started. */
function churn(heap, bytes) {
  const starts = [];
  for (let done = 0; done < bytes; done += 1024) {
    heap.bytes.alloc(1024);
    const idle = heap.phase === 'idle';
    const { usedBytes } = heap.stats();
    heap.safepoint();
    if (!idle || heap.phase === 'idle') continue;
    starts.push(usedBytes);
    spin(heap, () => heap.phase === 'idle');
  }
  return starts;
}

describe('a policy', () => {
  cleanUpAfterEach();

  for (const collector of collecting) {
    it(`says when a cycle starts under ${collector}`, () => {
      const heap = openHeap({ collector, limit: '1GiB', policy: policies.proportional(2) });
      const { build, sum } = links(heap);
      const list = heap.root(build((3 * MiB) / 16));
      heap.collectSync();
      const starts = churn(heap, 10 * MiB);
      assert.equal(starts.length, 3);
      for (const bytes of starts) assert.ok(Math.abs(bytes - 6 * MiB) <= 2 ** 15, `at ${bytes}`);
      assert.equal(sum(list.ref), sumUpTo((3 * MiB) / 16));
    });

    it(`cannot give up the reserve under ${collector}`, () => {
      const heap = openHeap({ collector, limit: '4MiB', policy: { startAtBytes: () => Infinity } });
      assert.ok(churn(heap, 16 * MiB).length >= 4);
    });
  }

  it('is asked at safepoints only, and told what the heap knows', () => {
    const inputs = [];
    const startAtBytes = (input) => inputs.push(input) && 0;
    const heap = openHeap({ collector: 'stw', policy: { startAtBytes } });
    const { build } = links(heap);
    heap.root(build(1000));
    heap.collectSync();
    build(200_000);
    assert.equal(inputs.length, 0);
    heap.safepoint();
    const [{ limitBytes, liveBytes, allocatedBytesPerMs, markMs }] = inputs;
    assert.deepEqual([inputs.length, limitBytes, liveBytes], [1, 64 * MiB, 16_000]);
    assert.ok(allocatedBytesPerMs > 0 && markMs > 0);
  });

  it('may use the heap, collect it or close it', () => {
    const acts = [
      (heap) => churn(heap, MiB),
      (heap) => {
        heap.collectSync();
        churn(heap, MiB);
        assert.equal(acts.length, 1);
      },
      (heap) => heap.close(),
    ];
    const startAtBytes = () => {
      acts.shift()(heap);
      return 32 * MiB;
    };
    const heap = openHeap({ collector: 'stw', policy: { startAtBytes } });
    assert.throws(() => churn(heap, 8 * MiB), { code: 'ERR_HEAP_CLOSED' });
    assert.equal(acts.length, 0);
  });

  it('that is built in answers from the four basic numbers', () => {
    const input = { limitBytes: 1e9, liveBytes: 1e8, allocatedBytesPerMs: 1e5, markMs: 100 };
    assert.equal(policies.latest().startAtBytes(input), 1e9 - 2e7);
    assert.equal(policies.proportional(3).startAtBytes(input), 3e8);
    assert.equal(policies.proportional(3).startAtBytes({ ...input, liveBytes: 0 }), 4 * MiB);
    assert.equal(policies.proportional(20).startAtBytes(input), 1e9 - 2e7);
  });

  it('that is no policy is refused', () => {
    const code = 'ERR_INVALID_ARGUMENT';
    for (const policy of [null, 'latest', policies.latest, { startAtBytes: 1 }])
      assert.throws(() => new Heap({ policy }), { code, message: /startAtBytes/ });
    for (const factor of [1, -2, '2', Number.NaN, Infinity, undefined])
      assert.throws(() => policies.proportional(factor), { code, message: /factor above 1/ });
  });
});
