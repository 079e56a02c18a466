// Harness: one-build
import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import { Heap, HeapMap, NULL } from 'forkmark';

describe('HeapMap', () => {
  let heap;
  let map;
  function open(options) {
    heap?.close();
    heap = new Heap({ collector: 'stw', limit: '64MiB', auto: false, ...options });
    map = new HeapMap(heap);
  }
  beforeEach(() => open());
  afterEach(() => heap.close());

  it('keeps its values alive until they are deleted, cleared or released', () => {
    const maps = [map, new HeapMap(heap), new HeapMap(heap)];
    const weaks = maps.map((each) => heap.weak(each.set('k', heap.strings.from('v')).get('k')));
    heap.collectSync();
    for (const weak of weaks) assert.equal(heap.strings.get(weak.deref()), 'v');
    maps[0].delete('k');
    maps[1].clear();
    maps[2][Symbol.dispose]();
    heap.collectSync();
    for (const weak of weaks) assert.equal(weak.deref(), NULL);
  });

  it('is never a safepoint', () => {
    open({ stress: true });
    for (let key = 0; key < 1000; key++) map.set(`${key}`, heap.bytes.alloc(1));
    for (const key of map.keys()) map.delete(key);
    assert.equal(heap.stats().cycles, 0);
  });

  it('grows and shrinks with a bounded number of heap accesses in every call', () => {
    let accesses = 0;
    for (const use of ['get', 'set', 'alloc']) {
      const uncounted = heap.arrays[use].bind(heap.arrays);
      heap.arrays[use] = (first, second, third) => {
        accesses++;
        return uncounted(first, second, third);
      };
    }
    let most = 0;
    function call(action) {
      accesses = 0;
      action();
      most = Math.max(most, accesses);
    }

    // Past 65,536 entries the buckets take a third level of pages.
    const size = 70_000;
    for (let key = 0; key < size; key++) call(() => map.set(key, NULL));
    assert.ok(heap.collectSync().liveBytes < 38 * size);
    const keys = map.keys();
    keys.next();
    for (let key = 0; key < size - 1; key++) call(() => assert.ok(map.delete(key)));
    assert.equal(keys.next().value, size - 1);
    assert.ok(most > 0 && most < 400, `${most} accesses`);
    assert.ok(heap.collectSync().liveBytes < 4096);
    for (let key = 0; key < size; key++) map.set(key, NULL);
    for (let key = 0; key < size; key++) assert.ok(map.has(key));
  });

  it('is unchanged wherever `set` runs out of memory', () => {
    // Each limit runs out somewhere else: at an entry, a key, or a page of buckets.
    for (let blocks = 2; blocks <= 12; blocks++) {
      open({ limit: blocks * 32 * 1024 });
      const keys = [];
      assert.throws(
        () => {
          for (;;) {
            const key = blocks % 2 ? `key ${keys.length}` : keys.length;
            map.set(key, NULL);
            keys.push(key);
          }
        },
        { code: 'ERR_HEAP_EXHAUSTED' },
      );
      assert.deepEqual([...map.keys()], keys);
      assert.equal(map.size, keys.length);
      for (const key of keys) assert.ok(map.delete(key));
      heap.collectSync();
      assert.equal(map.set(1, NULL).size, 1);
    }
  });

  it('refuses a bad key or value, and is unchanged', () => {
    const freed = heap.bytes.alloc(1);
    const kept = heap.strings.from('kept');
    map.set('old', kept);
    heap.collectSync();
    for (const key of [undefined, null, {}, 1n, Symbol('key')]) {
      assert.throws(() => map.set(key, NULL), { code: 'ERR_INVALID_ARGUMENT' });
      assert.deepEqual([map.get(key), map.has(key), map.delete(key)], [undefined, false, false]);
    }
    for (const value of [freed, undefined, 'text', -1]) {
      assert.throws(() => map.set('old', value), { code: 'ERR_INVALID_REF' });
      assert.throws(() => map.set('new', value), { code: 'ERR_INVALID_REF' });
    }
    assert.deepEqual([...map], [['old', kept]]);
  });

  it('is made from entries, and has forEach, as a Map', () => {
    const entries = [
      ['a', heap.bytes.alloc(1)],
      [2, NULL],
    ];
    const copy = new HeapMap(heap, new Map(entries));
    const seen = [];
    copy.forEach(function visit(value, key, owner) {
      assert.equal(owner, copy);
      this.push([key, value]);
    }, seen);
    assert.deepEqual(seen, entries);
    assert.deepEqual([...copy.values()], [entries[0][1], NULL]);
    assert.equal(inspect(copy), 'HeapMap(2)');
    assert.throws(() => new HeapMap(entries), /needs a Heap first/);
  });

  for (const [code, end] of [
    ['ERR_RELEASED', () => map.release()],
    ['ERR_HEAP_CLOSED', () => heap.close()],
  ]) {
    it(`throws ${code} afterwards, from an iterator too`, () => {
      const keys = map.set(1, NULL).keys();
      end();
      for (const use of ['get', 'has', 'set', 'delete', 'clear', 'oldestKey', 'entries']) {
        assert.throws(() => map[use](1, NULL), { code });
      }
      assert.throws(() => keys.next(), { code });
      map.release();
    });
  }
});
