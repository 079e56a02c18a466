import assert from 'node:assert/strict';
import { armFault, cleanUpAfterEach, links, openHeap, sumUpTo } from '../support/heaps.mjs';
import { countFromNow, onWindows, until } from './support.mjs';

const PAGE_BYTES = 4096;
const LENGTH = 500_000;
const LIST_BYTES = LENGTH * 16;

function heapWithList(options = {}) {
  const heap = openHeap({ collector: 'copy', ...options });
  const list = links(heap);
  return { heap, ...list, root: heap.root(list.build(LENGTH)) };
}

const neverCopyAhead = () => armFault('copyAhead', 1, 1e9);

describe('copy', () => {
  cleanUpAfterEach();

  it('reports what it copied', () => {
    assert.ok(heapWithList().heap.collectSync().copiedBytes >= LIST_BYTES);
  });

  it('falls back once if there is no memory for the mirror', () => {
    neverCopyAhead();
    const { heap, root, sum } = heapWithList();
    armFault('commit', 1, 1e9);
    const cycle = heap.collectSync();
    armFault('commit', 0, 0);
    assert.match(cycle.fallback.message, /no memory for the mirror/);
    const next = heap.collectSync();
    assert.deepEqual([next.fallback, next.liveObjects], [null, LENGTH]);
    assert.equal(sum(root.ref), sumUpTo(LENGTH));
  });

  it('forgets the refs in a chunk that was given back and is used again', () => {
    const { heap, root, Link } = heapWithList({ verify: true });
    heap.collectSync();
    root.ref = 0;
    heap.collectSync();
    for (let i = 0; i < LENGTH; i++) heap.stack.push(Link.alloc());
    for (let i = 0; i < LENGTH; i += 2) heap.stack.set(i, 0);
    assert.equal(heap.collectSync().liveObjects, LENGTH / 2);
  });

  if (!onWindows) return;

  it('copies only the pages that were written', () => {
    neverCopyAhead();
    const { heap, root, value } = heapWithList();
    heap.collectSync();
    heap.collectSync();
    value.set(root.ref, 1);
    assert.equal(heap.collectSync().copiedBytes, PAGE_BYTES);
    assert.equal(heap.collectSync().copiedBytes, 0);
  });

  it('copies most of them before the pause', async () => {
    const { heap } = heapWithList();
    const counted = countFromNow();
    // Once a second round has begun, a whole one has run since the last write.
    await until(() => counted().copyRounds >= 2);
    assert.equal(heap.collectSync().liveObjects, LENGTH);
    assert.ok(counted().mirroredInPauseBytes < LIST_BYTES / 10);
  });

  it('loses no write that races with the copying', () => {
    const { heap, root, next } = heapWithList({ verify: true });
    const all = [];
    for (let link = root.ref; link !== 0; link = next.get(link)) all.push(link);
    for (let round = 0; round < 5; round++) {
      const counted = countFromNow();
      const cut = (i) => all[(i * 7919) % (LENGTH - 1)];
      for (let i = 0; counted().mirroredAheadBytes < 200 * PAGE_BYTES; i++) {
        const kept = next.get(cut(i));
        next.set(cut(i), 0);
        next.set(cut(i), kept);
      }
      assert.equal(heap.collectSync().liveObjects, LENGTH);
    }
  });

  it('copies whole chunks if GetWriteWatch fails', () => {
    neverCopyAhead();
    const { heap } = heapWithList();
    heap.collectSync();
    armFault('scanWritten', 1, 1e9);
    const cycle = heap.collectSync();
    assert.ok(cycle.copiedBytes >= LIST_BYTES);
    assert.equal(cycle.liveObjects, LENGTH);
  });
});
