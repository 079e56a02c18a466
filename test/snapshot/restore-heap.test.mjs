// The model test restores under every collector and layout, in each phase.
import assert from 'node:assert/strict';
import { HeapMap, NULL, smallInt } from 'forkmark';
import {
  cleanUpAfterEach,
  concurrent,
  delayNextMark,
  links,
  openHeap,
  sumUpTo,
} from '../support/heaps.mjs';
import { capturing } from './support.mjs';

const released = { code: 'ERR_RELEASED' };

describe('restoring a heap', () => {
  const capture = capturing();
  cleanUpAfterEach();

  it('releases the handles made since, and brings back those released since', () => {
    const heap = openHeap({ collector: 'stw' });
    const make = () => {
      const { ref } = heap.root(heap.bytes.from('kept'));
      const [root, weak, pin] = [heap.root(ref), heap.weak(ref), heap.bytes.pin(ref)];
      const [map, table] = [new HeapMap(heap, [['k', ref]]), heap.weakMap().set(ref, ref)];
      const registry = heap.finalizationRegistry(() => {});
      return {
        handles: [root, weak, pin, map, table, registry],
        uses: [
          () => assert.equal(root.ref, ref),
          () => assert.equal(weak.deref(), ref),
          () => assert.equal(Buffer.from(pin.view).toString(), 'kept'),
          () => assert.deepEqual([...map], [['k', ref]]),
          () => assert.equal(table.get(ref), ref),
          () => registry.register(ref, 0),
        ],
      };
    };
    const old = make();
    const snap = capture();
    for (let round = 0; round < 3; round++) {
      for (const handle of old.handles) handle.release();
      const young = make();
      const later = capture();
      snap.restore(heap);
      for (const use of young.uses) assert.throws(use, released);
      // Their slots may be another handle's by now.
      for (const handle of young.handles) handle.release();
      heap.collectSync();
      for (const use of old.uses) use();
      later.restore(heap);
      for (const use of young.uses) use();
      for (const use of old.uses) assert.throws(use, released);
      snap.restore(heap);
    }
  });

  it('clears a weak ref again that another snapshot has brought back', () => {
    const heap = openHeap({ collector: 'stw' });
    const weak = heap.weak(heap.strings.from('gone'));
    const before = capture();
    heap.collectSync();
    const after = capture();
    before.restore(heap);
    assert.equal(heap.strings.get(weak.deref()), 'gone');
    after.restore(heap);
    assert.equal(weak.deref(), NULL);
  });

  it('puts back a HeapMap, and ends its unfinished iterators', () => {
    const heap = openHeap({ collector: 'stw' });
    const entries = Array.from({ length: 1000 }, (_, i) => [`k${i}`, smallInt(i)]);
    const map = new HeapMap(heap, entries);
    const snap = capture();
    const keys = map.keys();
    for (let i = 0; i < 900; i++) map.delete(keys.next().value);
    map.set(1, NULL);
    snap.restore(heap);
    assert.deepEqual([map.size, [...map]], [1000, entries]);
    assert.throws(() => keys.next(), released);
  });

  it('puts back chunks that went back to the OS, and buffers too if given no argument', () => {
    const [heap, closed] = [openHeap({ collector: 'stw' }), openHeap()];
    const { build, sum } = links(heap);
    const list = heap.root(build(500_000));
    const bytes = heap.root(heap.bytes.from(Buffer.alloc(5e6, 7)));
    const buffer = new Uint8Array([1]);
    const { usedBytes } = heap.stats();
    const snap = capture(buffer);
    closed.close();
    list.ref = bytes.ref = NULL;
    buffer[0] = 2;
    heap.collectSync();
    snap.restore();
    assert.deepEqual([buffer[0], heap.stats().usedBytes], [1, usedBytes]);
    assert.equal(sum(list.ref), sumUpTo(500_000));
    assert.ok(Buffer.alloc(5e6, 7).equals(heap.bytes.copy(bytes.ref)));
    assert.throws(() => snap.restore(closed), { code: 'ERR_HEAP_CLOSED' });
    assert.throws(() => snap.restore(openHeap()), { code: 'ERR_NOT_CAPTURED' });
  });

  for (const collector of concurrent) {
    it(`abandons a ${collector} cycle, and a pending collect() gets the next`, async () => {
      const heap = openHeap({ collector, auto: false });
      const root = heap.root(links(heap).build(1000));
      const snap = capture();
      root.ref = NULL;
      delayNextMark(20_000);
      const pending = heap.collect();
      snap.restore(heap);
      assert.deepEqual([heap.phase, heap.stats().cycles, heap.stats().clonePid], ['idle', 0, null]);
      delayNextMark(0);
      const { number, liveObjects } = await pending;
      assert.deepEqual([number, liveObjects], [1, 1000]);
    });
  }

  it('puts back the need for a cycle', () => {
    const heap = openHeap({ collector: 'stw', limit: '16MiB', auto: false });
    while (heap.stats().usedBytes < 15.5 * 2 ** 20) heap.arrays.alloc(1000);
    const snap = capture();
    heap.collectSync();
    snap.restore(heap);
    heap.safepoint();
    for (let i = 0; i < 1000; i++) heap.arrays.alloc(1000);
    assert.ok(heap.stats().usedBytes < 8 * 2 ** 20);
  });

  it('closes a heap that it could restore only in part', () => {
    const heap = openHeap({ collector: 'stw' });
    heap.root(heap.strings.from('lost'));
    const snap = capture();
    snap.frozen.restore = () => assert.fail('half way');
    assert.throws(() => snap.restore(heap), /half way/);
    assert.ok(heap.closed);
  });

  it("counts what a 'none' heap holds afterwards", () => {
    const heap = openHeap({ collector: 'none' });
    const { build } = links(heap);
    build(10);
    const snap = capture();
    build(500);
    snap.restore(heap);
    assert.equal(heap.collectSync().liveObjects, 10);
  });
});
