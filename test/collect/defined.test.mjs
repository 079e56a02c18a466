import assert from 'node:assert/strict';
import { defineCollector, Heap, NULL, smallInt, snapshot } from 'forkmark';
import { textbook } from '../model/defined.mjs';
import {
  cleanUpAfterEach,
  defined,
  delayNextMark,
  links,
  openHeap,
  spin,
  sumUpTo,
} from '../support/heaps.mjs';

const MiB = 2 ** 20;

/** Allocates garbage between safepoints until `count` more cycles have ended, and returns them. */
function churn(heap, build, count) {
  const cycles = [];
  const note = (cycle) => cycles.push(cycle);
  heap.on('cycle', note);
  spin(heap, () => {
    build(200);
    return cycles.length >= count;
  });
  heap.off('cycle', note);
  return cycles;
}

describe('a defined collector', () => {
  cleanUpAfterEach();

  it('has its name and its marking time in the figures', async () => {
    const heap = openHeap({ collector: textbook(), verify: true });
    const { build } = links(heap);
    heap.root(build(5000));
    build(50);
    const pending = heap.collect();
    assert.equal(heap.phase, 'marking');
    const cycle = await pending;
    assert.deepEqual(
      [heap.stats().collector, cycle.collector, cycle.liveObjects, cycle.freedObjects],
      ['mine', 'mine', 5000, 50],
    );
    assert.ok(cycle.fallback === null && cycle.markMs > 0 && cycle.markMs < cycle.totalPauseMs);
  });

  it('hears of every store into an object, and of none into a root', () => {
    const stores = [];
    const onStore = (...store) => stores.push(store);
    const heap = openHeap({ collector: textbook(() => ({ onStore })) });
    const { arrays, maps } = heap;
    const { Link, next } = links(heap);
    const [link, array, map, one] = [Link.alloc(), arrays.alloc(3), maps.alloc(), smallInt(1)];
    heap.root(link).ref = array;
    heap.stack.set(heap.stack.push(link), array);
    next.set(link, array);
    arrays.set(array, 0, link);
    arrays.fill(array, one, 1, 2);
    arrays.copy(array, 0, array, 1, 2);
    assert.deepEqual(stores.splice(0), [
      [link, NULL, array],
      [array, NULL, link],
      [array, NULL, one],
      [array, one, link],
      [array, NULL, one],
    ]);
    maps.set(map, one, link);
    assert.ok(stores.some(([, , newRef]) => newRef === link));
  });

  it('sees what is allocated during its mark as marked, large or small', () => {
    let view;
    const spying = (_, given) => {
      view = given;
      return {};
    };
    const heap = openHeap({ collector: textbook(spying) });
    heap.root(links(heap).build(5000));
    const garbage = heap.arrays.alloc(1);
    heap.collect().catch(() => {});
    const refs = [garbage, heap.arrays.alloc(1), heap.arrays.alloc(20_000), NULL, smallInt(1)];
    assert.deepEqual(refs.map(view.isMarked), [false, true, true, false, false]);
  });

  it('without a barrier marks in one pause', () => {
    const heap = openHeap({ collector: textbook(() => ({ onStore: undefined })) });
    heap.root(links(heap).build(5000));
    heap.collect().catch(() => {});
    assert.equal(heap.phase, 'sweeping');
  });

  it('takes no step inside alloc', () => {
    let allocating = false;
    const watched = ({ step }) => ({ step: () => assert.ok(!allocating) ?? step() });
    const heap = openHeap({ collector: textbook(watched), limit: '4MiB' });
    const { build, sum } = links(heap);
    const list = heap.root(build(50_000));
    const buildWatched = (length) => {
      allocating = true;
      build(length);
      allocating = false;
    };
    churn(heap, buildWatched, 5);
    assert.deepEqual([heap.stats().fallbacks, sum(list.ref)], [0, sumUpTo(50_000)]);
  });

  it('can give trace objects that it has marked, a large array too', () => {
    const collector = textbook((_, view) => ({
      step() {
        const roots = [];
        view.forEachRoot((ref) => roots.push(ref));
        view.trace(roots);
        heap.arrays.set(roots[0], 29_999, weakless);
        return view.trace(roots);
      },
    }));
    const heap = openHeap({ collector, verify: true });
    heap.root(heap.arrays.alloc(30_000));
    const weakless = links(heap).build(3);
    const { liveObjects, fallback } = heap.collectSync();
    assert.deepEqual([liveObjects, fallback], [4, null]);
  });

  it('that keeps its marks starts from them, until the heap is full', () => {
    const keeping = ({ begin }, view) => ({ begin: () => view.keepMarks() ?? begin() });
    const heap = openHeap({ collector: textbook(keeping), limit: '2MiB' });
    const { build } = links(heap);
    const old = heap.root(build(100_000));
    heap.collectSync();
    old.release();
    assert.equal(heap.collectSync().liveObjects, 100_000);
    assert.throws(() => build(100_000), { code: 'ERR_HEAP_EXHAUSTED' });
    heap.safepoint();
    assert.equal(heap.stats().usedBytes, 0);
  });

  const fail = () => assert.fail('oops');
  for (const [fault, change, message] of [
    ['throws in begin', () => ({ begin: fail }), /oops/],
    ['throws in step', () => ({ step: fail }), /oops/],
    ['throws in onStore', () => ({ onStore: fail }), /oops/],
    ['is async', () => ({ step: async () => true }), /true or false/],
    ['passes a safepoint', (_, heap) => ({ step: () => heap().collectSync() }), /safepoint/],
    ['never ends', () => ({ step: () => false }), /no progress/],
    ['marks a snapshot unasked', (view) => ({ begin: view.markSnapshot }), /snapshots: true/],
    [
      'keeps marks without a barrier',
      (view) => ({ begin: view.keepMarks, onStore: undefined }),
      /needs a write barrier/,
    ],
  ]) {
    it(`that ${fault} costs a fallback and no object`, () => {
      const heap = openHeap({ collector: textbook((_, view) => change(view, () => heap)) });
      const { build, sum } = links(heap);
      const list = heap.root(build(1000));
      build(10);
      const { fallback, freedObjects } = heap.collectSync();
      assert.deepEqual(
        [fallback.code, freedObjects, sum(list.ref)],
        ['ERR_COLLECTOR_FAILED', 10, sumUpTo(1000)],
      );
      assert.match(fallback.message, message);
    });
  }

  it('that misses an object is told its path by verify, before anything is freed', () => {
    const heap = openHeap({ collector: textbook(() => ({ step: () => true })), verify: true });
    const { build, sum } = links(heap);
    const list = heap.root(build(3));
    assert.throws(() => heap.collectSync(), {
      code: 'ERR_VERIFICATION',
      message:
        /'Link' at ref \d+ was reachable but not marked:\n\(root\)\n.*\n +next -> Link @\d+$/,
    });
    heap.safepoint();
    assert.equal(sum(list.ref), sumUpTo(3));
  });

  it('gets its parameters', () => {
    const seen = [];
    const parameters = { a: { default: 1 }, b: { default: 2, min: 0, max: 9, integer: true } };
    const create = (heap, values) => seen.push(values) && textbook().create(heap);
    const collector = defineCollector({ name: 'mine', parameters, create });
    openHeap({ collector, parameters: { b: 3 } });
    assert.deepEqual(seen, [{ a: 1, b: 3 }]);
    for (const [options, message] of [
      [{ collector, parameters: { b: 0.5 } }, /'b' of the collector 'mine'.*whole.*0 up to 9/],
      [{ collector, parameters: { bb: 1 } }, /Did you mean 'b'/],
      [{ collector: 'stw', parameters: { b: 1 } }, /'stw' has no parameters/],
    ])
      assert.throws(() => new Heap(options), { code: 'ERR_INVALID_ARGUMENT', message });
  });

  it('that is malformed is refused', () => {
    const { create } = textbook();
    for (const [collector, message] of [
      [{ create }, /name must be text/],
      [{ name: 'x', create: 1 }, /create must be a function/],
      [{ name: 'x', create, parameter: {} }, /Did you mean 'parameters'/],
      [{ name: 'x', create, parameters: { a: 1 } }, /such as \{ default: 1 \}/],
      [{ name: 'x', create: () => undefined }, /begin must be a function/],
      [textbook(({ onStore }) => ({ onStore: undefined, onstore: onStore })), /named 'onStore'/],
      [textbook(() => ({ nurseryBytes: '1MiB' })), /nurseryBytes must be a number/],
    ])
      assert.throws(() => new Heap({ collector }), { code: 'ERR_INVALID_ARGUMENT', message });
  });

  for (const collector of defined) {
    it(`under stress shows a missing root at once: ${collector}`, () => {
      const heap = openHeap({ collector, stress: true });
      const { Link } = links(heap);
      const root = heap.root(Link.alloc());
      const { ref } = root;
      heap.safepoint();
      root.release();
      heap.safepoint();
      assert.deepEqual([Link.is(ref), heap.stats().fallbacks], [false, 0]);
    });
  }
});

describe('generational', () => {
  cleanUpAfterEach();
  const open = (options) =>
    openHeap({ collector: 'generational', parameters: { nurseryMiB: 1 / 4 }, ...options });

  it('frees young garbage in minor cycles, and old garbage in a full one', () => {
    const heap = open({ verify: true });
    const { Link, next, build, sum } = links(heap);
    const [holder, dying] = [heap.root(Link.alloc()).ref, heap.root(build(1000))];
    heap.collectSync();
    dying.release();
    next.set(holder, build(10));
    for (const cycle of churn(heap, build, 3)) {
      const { trigger, liveObjects, freedBytes, copiedBytes, fallback } = cycle;
      assert.deepEqual([trigger, liveObjects, copiedBytes, fallback], ['nursery', 1011, 0, null]);
      assert.ok(freedBytes > MiB / 8);
    }
    assert.deepEqual([heap.collectSync().liveObjects, sum(holder)], [11, sumUpTo(10)]);
  });

  it('sweeps only the blocks that were allocated in', () => {
    const heap = open();
    const { build } = links(heap);
    heap.root(build(MiB));
    heap.collectSync();
    const swept = new Set();
    heap.store.sweepWatchers.add((block) => swept.add(block));
    churn(heap, build, 1);
    assert.ok(swept.size > 0 && swept.size < 256, `it swept ${swept.size} of over 512 blocks`);
  });

  it('remembers a store into what a weak ref hands out during a full mark', async () => {
    const heap = open({ verify: true });
    const { next, build, sum } = links(heap);
    const weak = heap.weak(build(1));
    delayNextMark(30);
    const pending = heap.collect();
    const revived = heap.root(weak.deref()).ref;
    next.set(revived, build(10));
    await pending;
    churn(heap, build, 2);
    assert.equal(sum(revived), 1 + sumUpTo(10));
  });

  it('starts full cycles by itself as the old objects die', () => {
    const heap = open({ limit: '8MiB' });
    const { build } = links(heap);
    const lists = heap.root(heap.arrays.alloc(500)).ref;
    let turn = 0;
    const triggers = new Set();
    heap.on('cycle', ({ trigger }) => triggers.add(trigger));
    spin(heap, () => heap.arrays.set(lists, turn++ % 500, build(200)) ?? triggers.has('pacer'));
    assert.ok(triggers.has('nursery'));
  });

  it('starts afresh after a restore', () => {
    const heap = open({ verify: true });
    const { Link, next, build, sum } = links(heap);
    const holder = heap.root(Link.alloc()).ref;
    heap.collectSync();
    next.set(holder, build(10));
    const snap = snapshot.capture({ heaps: [heap] });
    next.set(holder, NULL);
    heap.collectSync();
    snap.restore(heap);
    snap.release();
    churn(heap, build, 2);
    assert.equal(sum(holder), sumUpTo(10));
  });
});
