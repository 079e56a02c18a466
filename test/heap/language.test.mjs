// What a dynamic language needs of the heap. The model test has all of it under random steps.
import assert from 'node:assert/strict';
import { isSmallInt, NULL, smallInt, smallIntValue, snapshot } from 'forkmark';
import { cleanUpAfterEach, collecting, links, openHeap } from '../support/heaps.mjs';

const MiB = 2 ** 20;
const stw = (options) => openHeap({ collector: 'stw', auto: false, ...options });

describe('small integers', () => {
  cleanUpAfterEach();

  it('have 30 bits, and are no object and not NULL', () => {
    const heap = stw();
    for (const value of [0, 1, -5, 2 ** 29 - 1, -(2 ** 29)]) {
      const ref = smallInt(value);
      assert.ok(isSmallInt(ref) && ref !== NULL && !heap.arrays.is(ref));
      assert.equal(smallIntValue(ref), value);
    }
    for (const other of [NULL, heap.arrays.alloc(1), -1, 0xdbdbdbdb | 0, 2 ** 31, undefined])
      assert.equal(isSmallInt(other), false);
  });

  it('are refused with the reason', () => {
    assert.throws(() => smallInt(2 ** 29), { code: 'ERR_OUT_OF_RANGE', message: /536870911/ });
    for (const value of [1.5, NaN, '1', 1n])
      assert.throws(() => smallInt(value), { code: 'ERR_INVALID_ARGUMENT' });
    assert.throws(() => smallIntValue(NULL), { code: 'ERR_INVALID_ARGUMENT' });
    assert.throws(() => stw().arrays.length(smallInt(7)), /the small integer 7/);
  });
});

describe('a weak map', () => {
  cleanUpAfterEach();

  for (const collector of collecting) {
    it(`keeps a chain of 100,000 entries by its first key alone (${collector})`, async () => {
      const heap = openHeap({ collector, auto: false, markThreads: 2 });
      const { Link } = links(heap);
      const map = heap.weakMap();
      // Last entry first, which is the worst order for a marker that goes round and round.
      let key = Link.alloc();
      for (let i = 0; i < 100_000; i++) {
        const value = key;
        key = i % 1000 === 0 ? heap.strings.from('key') : Link.alloc();
        map.set(key, value);
      }
      const root = heap.root(key);
      const kept = await heap.collect();
      assert.deepEqual([kept.liveObjects, kept.fallback], [100_001, null]);
      root.release();
      assert.equal((await heap.collect()).liveObjects, 0);
      assert.equal(map.has(Link.alloc()), false);
    });
  }

  it('lets go of a value that leads to its own key, and of all at its release', () => {
    const heap = stw();
    const map = heap.weakMap();
    const [key, value] = [heap.arrays.alloc(1), heap.arrays.alloc(1)];
    heap.arrays.set(value, 0, key);
    map.set(key, value).set(smallInt(1), heap.strings.from('kept')).set(smallInt(2), NULL);
    assert.equal(heap.collectSync().liveObjects, 1);
    assert.deepEqual(
      [map.get(smallInt(2)), map.get(smallInt(3)), map.get(NULL)],
      [NULL, undefined, undefined],
    );
    assert.throws(() => map.set(NULL, NULL), { code: 'ERR_INVALID_REF' });
    map.release();
    assert.equal(heap.collectSync().liveObjects, 0);
    assert.throws(() => map.get(smallInt(1)), { code: 'ERR_RELEASED' });
  });

  it('shows in a graph, with each value held by its key', async () => {
    const heap = stw();
    const map = heap.weakMap();
    map.set(heap.root(heap.arrays.alloc(1)).ref, heap.strings.from('live'));
    map.set(heap.arrays.alloc(1), heap.bytes.from('dead'));
    const snap = snapshot.capture({ heaps: [heap] });
    const names = (await snap.graph(heap)).census().map(({ name }) => name);
    snap.release();
    assert.deepEqual(names.sort(), ['array', 'string']);
  });
});

describe('a finalization registry', () => {
  cleanUpAfterEach();

  for (const collector of collecting) {
    it(`has called back once for each death when collect() resolves (${collector})`, async () => {
      const heap = openHeap({ collector, auto: false });
      const tokens = [];
      const registry = heap.finalizationRegistry((token) => tokens.push(token));
      for (let i = 0; i < 20_000; i++) registry.register(heap.arrays.alloc(1), i);
      registry.register(heap.root(heap.arrays.alloc(1)).ref, 'live');
      assert.deepEqual([registry.unregister(0), registry.unregister(0)], [true, false]);
      await heap.collect();
      assert.deepEqual([tokens.length, new Set(tokens).size], [19_999, 19_999]);
      await heap.collect();
      assert.equal(tokens.length, 19_999);
    });
  }

  it('goes on to the other callbacks when one passes a safepoint', async () => {
    const heap = stw();
    let calls = 0;
    const registry = heap.finalizationRegistry(() => heap.safepoint(calls++));
    for (let i = 0; i < 5000; i++) registry.register(heap.arrays.alloc(1), i);
    await heap.collect();
    assert.equal(calls, 5000);
  });

  it('leaves to the next safepoint what a callback makes due', () => {
    const heap = stw({ stress: true });
    let calls = 0;
    const registry = heap.finalizationRegistry(() => {
      assert.ok(++calls < 3);
      registry.register(heap.arrays.alloc(1), 0);
      heap.safepoint();
    });
    registry.register(heap.arrays.alloc(1), 0);
    heap.safepoint();
    assert.equal(calls, 1);
  });

  it('never calls back inside alloc', () => {
    const heap = stw({ limit: '2MiB' });
    let [calls, atSafepoint] = [0, false];
    const registry = heap.finalizationRegistry(() => {
      assert.ok(atSafepoint);
      calls++;
    });
    while (heap.stats().cycles < 3) {
      for (let i = 0; i < 20; i++) registry.register(heap.arrays.alloc(500), i);
      atSafepoint = true;
      heap.safepoint();
      atSafepoint = false;
    }
    assert.ok(calls > 0);
  });

  it("counts a callback's time as pause", () => {
    const heap = stw();
    const sleep = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    heap.finalizationRegistry(sleep).register(heap.arrays.alloc(1), 60);
    assert.ok(heap.collectSync().longestPauseMs >= 50);
  });

  it('survives callbacks that throw, collect, release or close', () => {
    const heap = stw();
    const registry = heap.finalizationRegistry((action) => action());
    const onDeath = (action) => registry.register(heap.arrays.alloc(1), action);
    let calls = 0;
    for (let i = 0; i < 2; i++) onDeath(() => assert.fail(`call ${++calls}`));
    assert.throws(() => heap.collectSync(), /call 1/);
    assert.throws(() => heap.safepoint(), /call 2/);
    onDeath(() => heap.collectSync());
    assert.equal(heap.collectSync().number, 2);
    for (let i = 0; i < 2; i++) onDeath(() => registry.release(calls++));
    heap.collectSync();
    assert.equal(calls, 3);
    assert.throws(() => onDeath(null), { code: 'ERR_RELEASED' });
    heap.finalizationRegistry(() => heap.close()).register(heap.arrays.alloc(1), 0);
    assert.throws(() => heap.collectSync(), { code: 'ERR_HEAP_CLOSED' });
  });
});

describe('arrays, strings and maps', () => {
  cleanUpAfterEach();

  it('copy and fill as a JavaScript array does, and check their ranges when unchecked', () => {
    const { arrays } = stw({ checked: false });
    const array = arrays.alloc(6);
    const all = () => Array.from({ length: 6 }, (_, i) => smallIntValue(arrays.get(array, i)));
    arrays.fill(array, smallInt(0));
    arrays.fill(array, smallInt(1), 1, 2);
    arrays.fill(array, smallInt(2), 5);
    arrays.copy(array, 0, array, 1, 3);
    assert.deepEqual(all(), [0, 0, 1, 0, 0, 2]);
    for (const wrong of [
      () => arrays.copy(array, 4, array, 0, 3),
      () => arrays.copy(array, 0, array, -1, 1),
      () => arrays.copy(array, 0, array, 0),
      () => arrays.fill(array, NULL, 3, 2),
      () => arrays.fill(array, NULL, 0, 7),
    ]) {
      assert.throws(wrong, { code: 'ERR_OUT_OF_RANGE' });
    }
    assert.deepEqual(all(), [0, 0, 1, 0, 0, 2]);
  });

  it('tell strings apart by their text alone', () => {
    const { strings } = stw();
    const long = 'x'.repeat(3000);
    const texts = ['', 'a', 'b', 'é', 'a\u0001', '\u0161', '\ud800', `${long}a`, `${long}b`];
    for (const text of texts) {
      const string = strings.from(text);
      assert.equal(strings.length(string), text.length);
      assert.ok(isSmallInt(smallInt(strings.hash(string))));
      for (const other of texts) {
        assert.equal(strings.equals(string, strings.from(other)), text === other);
        assert.equal(strings.hash(string) === strings.hash(strings.from(other)), text === other);
      }
    }
  });

  it('make a map that is a value, with keys of any kind, and is collected', () => {
    const heap = stw();
    const { maps, strings, arrays } = heap;
    const root = heap.root(maps.alloc());
    const map = root.ref;
    const keys = [NULL, map, arrays.alloc(0), arrays.alloc(0), strings.from('k')];
    for (let i = 0; i < 1000; i++) keys.push(smallInt(i));
    for (const [i, key] of keys.entries()) maps.set(map, key, smallInt(i));
    heap.collectSync();
    assert.equal(heap.shapeOf(map), maps);
    assert.equal(maps.get(map, strings.from('k')), smallInt(4));
    assert.deepEqual([maps.delete(map, keys.pop()), maps.has(map, smallInt(999))], [true, false]);
    const listed = maps.keys(map);
    assert.equal(arrays.length(listed), keys.length);
    for (const [i, key] of keys.entries())
      assert.deepEqual([arrays.get(listed, i), maps.get(map, key)], [key, smallInt(i)]);
    root.release();
    assert.equal(heap.collectSync().liveObjects, 0);
  });
});

describe("a language's heap", () => {
  cleanUpAfterEach();

  for (const layout of ['inline', 'split']) {
    it(`holds 10,000 shapes with one object each in 64 MiB (${layout})`, () => {
      const heap = stw({ limit: '64MiB', layout, verify: true });
      const objects = Array.from({ length: 10_000 }, (_, number) => {
        const types = Array.from({ length: 1 + (number % 23) }, (_, i) =>
          (number >> i) & 1 ? 'ref' : 'f64',
        );
        const shape = heap.shape(`Shape${number}`, { ...types, id: 'i32' });
        const { ref } = heap.root(shape.alloc());
        shape.fields.id.set(ref, number);
        return { shape, ref };
      });
      assert.equal(heap.collectSync().liveObjects, 10_000);
      assert.ok(heap.stats().footprintBytes < 16 * MiB);
      for (const [number, { shape, ref }] of objects.entries()) {
        assert.equal(heap.shapeOf(ref), shape);
        assert.equal(shape.fields.id.get(ref), number);
      }
      const [one, twin] = [objects[9000], objects[9000 + 2 * 23]];
      assert.throws(
        () => one.shape.fields.id.get(twin.ref),
        /'Shape9000', but got a ref to a 'Shape9046'/,
      );
    });
  }

  for (const collector of collecting) {
    it(`takes a first very large object although garbage fills it (${collector})`, () => {
      const heap = openHeap({ collector, limit: '32MiB', auto: false });
      while (heap.stats().usedBytes < 20 * MiB) {
        heap.arrays.alloc(2000);
        heap.safepoint();
      }
      const large = heap.root(heap.arrays.alloc((20 * MiB) / 4)).ref;
      heap.arrays.set(large, 0, heap.strings.from('more'));
      heap.safepoint();
      assert.ok(heap.stats().footprintBytes < 21 * MiB);
      assert.throws(() => heap.arrays.alloc((20 * MiB) / 4), { code: 'ERR_HEAP_EXHAUSTED' });
    });
  }
});
