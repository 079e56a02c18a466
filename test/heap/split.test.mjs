import assert from 'node:assert/strict';
import { Heap, snapshot } from 'forkmark';
import {
  armFault,
  cleanUpAfterEach,
  collecting,
  links,
  openHeap,
  sumUpTo,
} from '../support/heaps.mjs';

const MiB = 2 ** 20;
const range = (count) => Array.from({ length: count }, (_, i) => i);

function* everyMix() {
  for (const refs of [0, 1, 2, 3, 4, 5, 7, 10]) {
    for (const integers of range(5)) {
      for (const doubles of range(6)) {
        yield Object.fromEntries([
          ...range(integers).map((i) => [`i${i}`, i % 2 ? 'u32' : 'i32']),
          ...range(doubles).map((i) => [`d${i}`, 'f64']),
          ...range(refs).map((i) => [`r${i}`, 'ref']),
        ]);
      }
    }
  }
}

describe('the split layout', () => {
  cleanUpAfterEach();

  for (const checked of [true, false]) {
    it(`keeps every field of every mix apart, ${checked ? '' : 'un'}checked`, () => {
      const heap = openHeap({ collector: 'stw', layout: 'split', checked });
      const inline = openHeap({ collector: 'none' });
      for (const spec of everyMix()) {
        const shape = heap.shape('Mix', spec);
        assert.equal(shape.sizeBytes, inline.shape('Mix', spec).sizeBytes);
        const fields = Object.entries(shape.fields);
        // Twice, so that the second objects reuse the slots of the first.
        for (let round = 0; round < 2; round++) {
          const objects = range(5).map(() => shape.alloc());
          const read = () => objects.map((object) => fields.map(([, field]) => field.get(object)));
          assert.ok(read().every((values) => values.every((value) => value === 0)));
          const expected = objects.map((object, i) =>
            fields.map(([name, field], j) => {
              const number = 1 + 100 * i + j + (spec[name] === 'f64' ? 1 / 3 : 0);
              const value = spec[name] === 'ref' ? objects[(i + j) % 5] : number;
              field.set(object, value);
              return value;
            }),
          );
          assert.deepEqual(read(), expected, JSON.stringify(spec));
          assert.equal(heap.collectSync().freedObjects, 5);
        }
      }
    });
  }

  it('holds as much within a limit as the inline layout', () => {
    const counts = ['inline', 'split'].map((layout) => {
      const heap = openHeap({ collector: 'none', layout, limit: '20MiB' });
      const shapes = [{ a: 'ref' }, { a: 'f64' }, { a: 'ref', b: 'ref', c: 'ref', d: 'f64' }].map(
        (spec) => heap.shape('Shape', spec),
      );
      let count = 0;
      const fill = () => {
        for (; ; count++) shapes[count % 3].alloc();
      };
      assert.throws(fill, { code: 'ERR_HEAP_EXHAUSTED' });
      assert.deepEqual([heap.layout, heap.stats().layout], [layout, layout]);
      return [count, heap.stats().usedBytes, heap.stats().footprintBytes];
    });
    assert.deepEqual(counts[1], counts[0]);
  });

  /** An object of every mix, each linked to the one before. */
  function chain(heap) {
    let last = heap.strings.from('end');
    for (const spec of everyMix()) {
      const shape = heap.shape(Object.keys(spec).join() || 'empty', spec);
      const link = heap.arrays.alloc(2);
      const object = shape.alloc();
      const field = Object.values(shape.fields).at(-1);
      if (spec.r0) field.set(object, last);
      else heap.arrays.set(link, 1, last);
      heap.arrays.set(link, 0, object);
      last = link;
      shape.alloc();
    }
    return heap.root(last);
  }

  for (const collector of collecting) {
    it(`is traced through every space under ${collector}`, async () => {
      const heap = openHeap({ collector, layout: 'split', verify: true, markThreads: 2 });
      chain(heap);
      const { liveObjects, freedObjects, fallback } = await heap.collect();
      assert.deepEqual([liveObjects, freedObjects, fallback], [481, 240, null]);
    });

    it(`survives garbage in a ref field under ${collector}`, () => {
      const heap = openHeap({ collector, layout: 'split', checked: false, limit: '8MiB' });
      chain(heap);
      const array = heap.root(heap.arrays.alloc(100_000)).ref;
      for (let i = 0; i < 100_000; i++) heap.arrays.set(array, i, i * 67 - 50_000);
      const { liveObjects, fallback } = heap.collectSync();
      assert.ok(liveObjects >= 482);
      assert.equal(fallback, null);
    });

    it(`gives the same graph as the inline layout under ${collector}`, async () => {
      const censusIn = async (layout) => {
        const heap = openHeap({ collector, layout });
        const root = chain(heap);
        const snap = snapshot.capture({ heaps: [heap] });
        root.release();
        heap.collectSync();
        const graph = await snap.graph(heap);
        snap.release();
        return graph.census().toSorted((a, b) => a.name.localeCompare(b.name));
      };
      const [inline, split] = [await censusIn('inline'), await censusIn('split')];
      assert.equal(split.length, 242);
      assert.deepEqual(split, inline);
    });
  }

  it('freezes refs alone', () => {
    // Windows copies between cycles too, and would count a page each time that it is written.
    armFault('copyAhead', 1, 1e9);
    const [inlineBytes, splitBytes] = ['inline', 'split'].map((layout) => {
      const heap = openHeap({ collector: 'copy', layout });
      heap.root(links(heap).build((32 * MiB) / 16 - 2048));
      return heap.collectSync().copiedBytes;
    });
    assert.ok(inlineBytes > 31 * MiB && splitBytes <= 10 * MiB, `${inlineBytes}, ${splitBytes}`);
  });

  it('gives chunks back, and finds them zeroed again', () => {
    const heap = openHeap({ collector: 'stw', layout: 'split', limit: '256MiB', checked: false });
    const { build, sum } = links(heap);
    for (let round = 0; round < 2; round++) {
      const root = heap.root(build(8e6));
      assert.equal(sum(root.ref), sumUpTo(8e6));
      const fullBytes = heap.memoryBytes();
      root.release();
      heap.collectSync();
      // Wine reports no resident memory.
      if (process.platform !== 'win32') assert.ok(fullBytes - heap.memoryBytes() > 100 * MiB);
    }
  });

  it('poisons numbers and refs under stress', () => {
    const heap = openHeap({ collector: 'stw', layout: 'split', stress: true, checked: false });
    const { build, value, next } = links(heap);
    const unrooted = build(1);
    heap.safepoint();
    assert.deepEqual(
      [value.get(unrooted) >>> 0, next.get(unrooted) >>> 0],
      [0xdbdbdbdb, 0xdbdbdbdb],
    );
  });

  it('detaches every plane when the heap closes', () => {
    const heap = openHeap({ layout: 'split', checked: false });
    const { build, value, next } = links(heap);
    const link = build(1);
    heap.close();
    for (const field of [value, next])
      assert.throws(() => field.get(link), { code: 'ERR_HEAP_CLOSED' });
  });

  it('works at the largest limit', () => {
    const heap = openHeap({ collector: 'stw', layout: 'split', limit: '20GiB' });
    chain(heap);
    assert.equal(heap.collectSync().liveObjects, 481);
  });

  it('is one of two', () => {
    assert.throws(() => new Heap({ layout: 'spilt' }), /Unknown layout .*Did you mean 'split'/);
  });
});
