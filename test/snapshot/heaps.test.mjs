// Harness: pss-stand-in
import assert from 'node:assert/strict';
import { availableCollectors, NULL, snapshot } from 'forkmark';
import { cleanUpAfterEach, links, openHeap, spin } from '../support/heaps.mjs';
import { capturing } from './support.mjs';

async function linksIn(snap, heap) {
  const census = (await snap.graph(heap)).census();
  return census.find(({ name }) => name === 'Link')?.count ?? 0;
}

describe('a snapshot of heaps', () => {
  const capture = capturing();
  cleanUpAfterEach();

  for (const collector of availableCollectors()) {
    it(`shows a ${collector} heap as it was, in every phase of a cycle`, async () => {
      const heap = openHeap({ collector, verify: true });
      const { build, next, sum } = links(heap);
      const root = heap.root(build(5000));
      build(50_000);
      const taken = [];
      const captureThenShorten = () => {
        taken.push(capture());
        const second = next.get(root.ref);
        next.set(root.ref, next.get(second));
      };
      captureThenShorten();
      if (collector !== 'none') {
        const cycle = heap.collect();
        captureThenShorten();
        spin(heap, () => heap.phase !== 'marking');
        captureThenShorten();
        assert.equal((await cycle).fallback, null);
      }
      captureThenShorten();
      const dropped = taken.reduce((total, _, i) => total + 4999 - i, 0);
      assert.equal(sum(root.ref), (5000 * 5001) / 2 - dropped);

      root.ref = NULL;
      if (collector !== 'none') await heap.collect();
      build(60_000);
      for (const [i, snap] of taken.entries()) assert.equal(await linksIn(snap, heap), 5000 - i);
    });
  }

  it('counts arrays, strings and the root stack, after the heap has closed too', async () => {
    const heap = openHeap();
    const array = heap.arrays.alloc(20_000);
    heap.arrays.set(array, 19_999, heap.strings.from('text'));
    heap.stack.push(array);
    heap.root(heap.bytes.alloc(100_000));
    const { liveObjects } = heap.collectSync();
    const snap = capture();
    heap.close();
    assert.equal(liveObjects, 3);
    assert.equal((await snap.graph(heap)).summary().reachableNodes, 3);
  });

  it('takes the heaps that are listed, and no other', async () => {
    const [listed, other] = [openHeap(), openHeap()];
    const snap = snapshot.capture({ heaps: [listed] });
    try {
      assert.equal((await snap.graph(listed)).summary().reachableNodes, 0);
      await assert.rejects(snap.graph(other), { code: 'ERR_NOT_CAPTURED' });
      await assert.rejects(snap.graph(), { code: 'ERR_INVALID_ARGUMENT' });
    } finally {
      snap.release();
    }
    await assert.rejects(snap.graph(listed), { code: 'ERR_RELEASED' });
    other.close();
    assert.throws(() => snapshot.capture({ heaps: [other] }), { code: 'ERR_HEAP_CLOSED' });
  });

  it('refuses a view into a heap', () => {
    const heap = openHeap();
    const { view } = heap.bytes.pin(heap.bytes.alloc(10));
    assert.throws(() => capture(view), /no view into a forkmark heap/);
    assert.throws(() => capture().restore(view), /no view into a forkmark heap/);
  });
});
