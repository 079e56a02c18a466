import assert from 'node:assert/strict';
import { cleanUpAfterEach, links, openHeap } from '../support/heaps.mjs';

const MiB = 2 ** 20;

/** Under stress every safepoint is a whole cycle that nobody asked for. */
function runCycles(heap, count) {
  for (let i = 0; i < count; i++) heap.safepoint();
}

describe('empty chunks, without an explicit collection', () => {
  cleanUpAfterEach();

  it('stay through a few cycles, and go back in the end', () => {
    const heap = openHeap({ collector: 'stw', stress: true, limit: '32MiB' });
    heap.bytes.alloc(20 * MiB);
    runCycles(heap, 4);
    assert.equal(heap.stats().footprintBytes, 0);
    assert.ok(heap.store.data.residentChunks >= 10);
    runCycles(heap, 8);
    assert.equal(heap.store.data.residentChunks, 1);
  });

  it('go back sooner while the two spaces together hold more than the limit', () => {
    const heap = openHeap({ collector: 'stw', stress: true, checked: false, limit: '32MiB' });
    const { objects, data } = heap.store;
    heap.bytes.alloc(28 * MiB);
    runCycles(heap, 1);
    heap.root(links(heap).build((12 * MiB) / 16));
    assert.ok(objects.residentChunks + data.residentChunks > 16);
    runCycles(heap, 1);
    assert.ok(objects.residentChunks + data.residentChunks <= 16);
  });
});
