import assert from 'node:assert/strict';
import { availableCollectors, ForkmarkError, Heap, HeapClosedError, NULL } from 'forkmark';
import { createRandom } from '../../dist/base/random.js';
import {
  armFault,
  cleanUpAfterEach,
  collecting,
  links,
  openHeap,
  sumUpTo,
} from '../support/heaps.mjs';

const refuses = (code, cases) => {
  for (const [call, message] of cases) assert.throws(call, { code, message });
};

describe('misuse of a heap', () => {
  cleanUpAfterEach();

  it('names a bad option', () => {
    const open = (options) => () => new Heap(options);
    refuses('ERR_INVALID_ARGUMENT', [
      [open({ colector: 'fork' }), /'colector'\. Did you mean 'collector'/],
      [open({ collector: 'frok' }), /Did you mean 'fork'/],
      [open({ limit: 'lots' }), /limit must be a number of bytes.*'lots'/],
      [open({ limit: Number.NaN }), /NaN/],
      [open({ limit: 1000 }), /from 64 KiB to 20 GiB, not 1000 B/],
      [open({ limit: '1TiB' }), /not 1 TiB/],
      [open({ checked: 'no' }), /'checked' must be true or false/],
      [open({ markThreads: 0 }), /'markThreads'.*from 1 to 16/],
      [open(null), /options object/],
    ]);
    assert.equal(openHeap({ collector: 'STW', limit: '1.5 mb' }).stats().limitBytes, 1.5 * 2 ** 20);
  });

  it('says why a collector cannot run here', () => {
    const missing = ['fork', 'pss'].find((name) => !availableCollectors().includes(name));
    assert.throws(() => new Heap({ collector: missing }), {
      code: 'ERR_UNSUPPORTED',
      message: new RegExp(`'${missing}' cannot run here: it needs .* These can: stw`),
    });
  });

  it('says when the OS refuses the addresses or the memory', () => {
    const heap = openHeap({ collector: 'stw' });
    armFault('mmap', 12);
    assert.throws(() => new Heap({ collector: 'stw' }), /refused the address space/);
    armFault('commit', 12);
    assert.throws(() => heap.arrays.alloc(1), { code: 'ERR_HEAP_EXHAUSTED', message: /OS has no/ });
    assert.equal(heap.arrays.length(heap.arrays.alloc(1)), 1);
  });

  it('names a bad call, and leaves the heap intact', () => {
    const heap = openHeap();
    const { Link, next, value, build, sum } = links(heap);
    const freed = Link.alloc();
    const list = heap.root(build(10)).ref;
    const array = heap.root(heap.arrays.alloc(2)).ref;
    const bytes = heap.root(heap.bytes.alloc(2)).ref;
    heap.collectSync();
    refuses('ERR_INVALID_REF', [
      [() => next.get(NULL), /Link\.next\.get needs a 'Link', but got NULL/],
      [() => value.get(array), /got a ref to a 'array'/],
      [() => value.set(freed, 1), /was freed.*needs a root/],
      [() => next.set(list, freed), /was freed/],
      [() => next.set(list, undefined), /undefined, which is not a ref/],
      [() => next.get(list + 0.5), /not a ref/],
      [() => heap.arrays.get(list, 0), /got a ref to a 'Link'/],
      [() => heap.strings.get(bytes), /needs a 'string'/],
      [() => heap.numbers.get(bytes, 0), /needs a 'numbers'/],
      [() => heap.root(freed), /heap\.root/],
      [() => heap.stack.push(freed), /stack\.push/],
      [() => heap.weak(freed), /heap\.weak/],
      [() => heap.shapeOf(NULL), /NULL/],
    ]);
    refuses('ERR_OUT_OF_RANGE', [
      [() => heap.arrays.get(array, 2), /index 2, but it must be from 0 to 1/],
      [() => heap.arrays.set(array, -1, NULL), /index -1/],
      [() => heap.bytes.write(bytes, 'ab', 1), /2 bytes at offset 1 of 2/],
      [() => heap.bytes.get(bytes, 2), /bytes\.get got the index 2/],
      [() => heap.numbers.set(heap.numbers.alloc(1), 1, 0), /numbers\.set got the index 1/],
      [() => heap.numbers.fill(heap.numbers.alloc(1), 0, 0, 2), /cannot reach 2 elements/],
      [() => heap.stack.get(0), /empty/],
      [() => heap.stack.pop(), /empty/],
      [() => heap.stack.truncate(1), /from 0 to 0/],
    ]);
    refuses('ERR_INVALID_ARGUMENT', [
      [() => value.set(list, '1'), /needs a number/],
      [() => heap.arrays.alloc(1.5), /whole length/],
      [() => heap.bytes.alloc(-1), /not -1/],
      [() => heap.bytes.set(bytes, 0, 'a'), /bytes\.set needs a number/],
      [() => heap.numbers.from([1, '2']), /numbers\.from needs a number/],
      [() => heap.numbers.from(3), /needs a list/],
      [() => heap.bytes.from(7), /needs a buffer/],
      [() => heap.strings.from(7), /needs a string/],
      [() => heap.shape('', {}), /needs a name/],
      [() => heap.shape('Bad', { x: 'f32' }), /Bad\.x.*'f32'/],
    ]);
    assert.equal(sum(list), sumUpTo(10));
    assert.equal(heap.collectSync().liveObjects, 12);
  });

  it('refuses a released root or weak ref, and ignores a second release', () => {
    const heap = openHeap();
    const [root, weak] = [heap.root(), heap.weak(heap.arrays.alloc(0))];
    for (const handle of [root, weak, root, weak]) handle.release();
    refuses('ERR_RELEASED', [
      [() => root.ref, /root/],
      [() => Object.assign(root, { ref: NULL }), /root/],
      [() => weak.deref(), /weak ref/],
    ]);
    const [first, second] = [heap.root(heap.arrays.alloc(0)), heap.root()];
    assert.notEqual(first.ref, second.ref);
  });

  for (const checked of [true, false]) {
    it(`refuses every use after close (checked: ${checked})`, async () => {
      const heap = openHeap({ checked });
      const { Link, next, value } = links(heap);
      const link = Link.alloc();
      const [root, weak, bytes] = [heap.root(link), heap.weak(link), heap.bytes.alloc(4)];
      const pin = heap.bytes.pin(bytes);
      const pending = heap.collect();
      heap[Symbol.dispose]();
      heap.close();
      await assert.rejects(pending, HeapClosedError);
      await assert.rejects(heap.collect(), HeapClosedError);
      const uses = [
        () => Link.alloc(),
        () => Link.is(link),
        () => next.get(link),
        () => root.ref,
        () => weak.deref(),
        () => heap.root(),
        () => heap.stack.push(NULL),
        () => heap.arrays.alloc(1e5),
        () => heap.bytes.copy(bytes),
        () => heap.bytes.get(bytes, 0),
        () => heap.numbers.from([1]),
        () => heap.strings.from(''),
        () => heap.shape('Late', {}),
        () => heap.safepoint(),
        () => heap.collectSync(),
        () => heap.stats(),
      ];
      if (checked) uses.push(() => value.set(link, 1));
      for (const use of uses)
        assert.throws(
          use,
          (error) => error instanceof ForkmarkError && error.code === 'ERR_HEAP_CLOSED',
        );
      assert.equal(pin.view.length, 0);
      for (const handle of [root, weak, pin]) handle.release();
    });
  }

  for (const collector of collecting) {
    it(`survives garbage in ref fields, roots and array lengths under ${collector}`, async () => {
      const heap = openHeap({ collector, checked: false, limit: '8MiB' });
      const { Link, next, build, sum } = links(heap);
      const random = createRandom(1);
      // Small numbers land inside objects, free blocks and the data space; large ones outside.
      const garbage = () => (random.int(2 ** 31) * 2 + 1) >> random.int(32);
      const list = heap.root(build(1000));
      for (let round = 0; round < 10; round++) {
        const array = heap.root(heap.arrays.alloc(round % 2 ? 20_000 : 500)).ref;
        for (let i = 0; i < heap.arrays.length(array); i++) heap.arrays.set(array, i, garbage());
        heap.arrays.set(array, -1, garbage());
        heap.bytes.alloc(100);
        heap.stack.push(garbage());
        const cycle = heap.collect();
        for (let i = 0; i < 500; i++) next.set(heap.root(Link.alloc()).ref, garbage());
        assert.equal((await cycle).fallback, null);
        assert.equal(sum(list.ref), sumUpTo(1000));
        list.ref = build(1000);
      }
    });
  }
});
