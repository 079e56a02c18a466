import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { NULL } from 'forkmark';
import { createRandom } from '../../dist/base/random.js';
import {
  cleanUpAfterEach,
  collecting,
  concurrent,
  delayNextMark,
  links,
  openHeap,
  spin,
  sumUpTo,
} from '../support/heaps.mjs';

const MiB = 2 ** 20;

for (const collector of collecting) {
  describe(`a cycle under ${collector}`, () => {
    cleanUpAfterEach();

    it('counts what it found, and tells the listeners', async () => {
      const heap = openHeap({ collector });
      const { build } = links(heap);
      heap.root(build(100));
      build(50);
      const heard = once(heap, 'cycle');
      const pending = heap.collect();
      assert.notEqual(heap.phase, 'idle');
      const cycle = await pending;
      assert.deepEqual(await heard, [cycle]);
      const { liveObjects, liveBytes, freedObjects, freedBytes, fallback } = cycle;
      assert.deepEqual(
        [cycle.collector, liveObjects, liveBytes, freedObjects, freedBytes, fallback],
        [collector, 100, 1600, 50, 800, null],
      );
      assert.ok(cycle.markMs > 0 && cycle.longestPauseMs >= cycle.captureMs && cycle.captureMs > 0);
      const stats = heap.stats();
      assert.deepEqual(
        [heap.phase, stats.cycles, stats.usedBytes, stats.liveBytes, stats.longestPauseMs],
        ['idle', 1, 1600, 1600, cycle.longestPauseMs],
      );
    });

    for (const how of ['collect', 'collectSync']) {
      it(`${how} frees what was dropped during the cycle in flight`, async () => {
        const heap = openHeap({ collector });
        const { Link } = links(heap);
        const dropped = heap.root(Link.alloc());
        const ref = dropped.ref;
        const first = heap.collect();
        dropped.release();
        const kept = heap.root(Link.alloc());
        const second = await heap[how]();
        assert.deepEqual([Link.is(ref), Link.is(kept.ref)], [false, true]);
        assert.deepEqual([(await first).number, second.number], [1, 2]);
      });
    }

    it('answers NULL for a condemned object before it is swept', () => {
      const heap = openHeap({ collector });
      const { Link, build } = links(heap);
      heap.root(build(1_500_000));
      const doomed = Link.alloc();
      const weak = heap.weak(doomed);
      heap.collect().catch(() => {});
      spin(heap, () => heap.phase === 'sweeping');
      assert.deepEqual([Link.is(doomed), weak.deref()], [true, NULL]);
    });

    it('marks a list of 10 million links and an array of 10 million refs', () => {
      const count = 10_000_000;
      const heap = openHeap({ collector, limit: '512MiB', checked: false });
      const { next, build } = links(heap);
      const root = heap.root(build(count));
      assert.equal(heap.collectSync().liveObjects, count);
      const array = heap.arrays.alloc(count);
      for (let i = 0, link = root.ref; i < count; i++) {
        heap.arrays.set(array, i, link);
        const following = next.get(link);
        next.set(link, NULL);
        link = following;
      }
      root.ref = array;
      assert.equal(heap.collectSync().liveObjects, count + 1);
    });

    it('keeps up with a program that only calls safepoint, never inside alloc', () => {
      const heap = openHeap({ collector, limit: '4MiB' });
      const { build, sum } = links(heap);
      const list = heap.root(build(50_000));
      let allocating = false;
      heap.on('cycle', () => assert.equal(allocating, false));
      for (let i = 0; i < 1500; i++) {
        allocating = true;
        const unrooted = build(1000);
        heap.bytes.alloc((i * 37) % 40_000);
        assert.equal(sum(unrooted), sumUpTo(1000));
        allocating = false;
        heap.safepoint();
      }
      assert.ok(heap.stats().cycles > 10);
      assert.equal(sum(list.ref), sumUpTo(50_000));
    });

    it('finds room in a small heap whose blocks never become empty', () => {
      const heap = openHeap({ collector, limit: '1280KiB', checked: false });
      const { build } = links(heap);
      const random = createRandom(1);
      const lists = heap.root(heap.arrays.alloc(1000)).ref;
      for (let i = 0; i < 60_000; i++) {
        heap.arrays.set(lists, random.int(1000), build(31));
        heap.safepoint();
      }
      assert.equal(heap.collectSync().liveObjects, 31_001);
    });

    it('makes room for objects that take much of the limit', () => {
      const heap = openHeap({ collector });
      for (let i = 0; i < 40; i++) {
        heap.bytes.alloc((i % 2 ? 25 : 10) * MiB);
        heap.safepoint();
      }
      assert.ok(heap.stats().cycles >= 10);
    });

    it('throws when the heap is full, and is usable after the next safepoint', () => {
      const heap = openHeap({ collector, limit: '2MiB' });
      const { Link, next, value, sum } = links(heap);
      const list = heap.root();
      let length = 0;
      const grow = () => {
        for (;;) {
          const link = Link.alloc();
          next.set(link, list.ref);
          value.set(link, ++length);
          list.ref = link;
          heap.safepoint();
        }
      };
      assert.throws(grow, { code: 'ERR_HEAP_EXHAUSTED', message: /'Link'.*limit of 2 MiB/ });
      assert.equal(length * Link.sizeBytes, 2 * MiB);
      assert.equal(sum(list.ref), sumUpTo(length));
      assert.ok(heap.stats().cycles < 30, 'it thrashed');
      list.release();
      heap.safepoint();
      assert.equal(heap.bytes.length(heap.bytes.alloc(MiB)), MiB);
    });

    it('gives memory back once the live data is dropped', async () => {
      const heap = openHeap({ collector, limit: '512MiB', checked: false });
      const root = heap.root(links(heap).build(6_000_000));
      const pin = heap.bytes.pin(heap.bytes.alloc(64 * MiB));
      pin.view.fill(1);
      await heap.collect();
      const fullBytes = heap.memoryBytes();
      root.release();
      pin.release();
      await heap.collect();
      assert.equal(heap.stats().footprintBytes, 0);
      // Wine reports no resident memory.
      if (process.platform !== 'win32') assert.ok(fullBytes - heap.memoryBytes() > 140 * MiB);
    });

    it('runs to its end on an idle event loop with auto, and not without', async () => {
      const [manual, heap] = [false, true].map((auto) =>
        openHeap({ collector, auto, limit: '4MiB' }),
      );
      for (const each of [manual, heap]) links(each).build(250_000);
      while (heap.stats().cycles === 0) await sleep(2);
      assert.deepEqual(
        [heap.stats().usedBytes, manual.stats().cycles, manual.phase],
        [0, 0, 'idle'],
      );
    });

    it('takes every turn of a busy event loop as a safepoint with auto', async () => {
      const heap = openHeap({ collector, auto: true, limit: '16MiB' });
      for (let i = 0; i < 100; i++) {
        heap.bytes.alloc(MiB);
        await new Promise(setImmediate);
      }
      assert.ok(heap.stats().cycles >= 5);
    });

    it('shares a mark between threads', () => {
      const heap = openHeap({ collector, markThreads: 4, checked: false });
      const { build } = links(heap);
      const array = heap.root(heap.arrays.alloc(20_000)).ref;
      for (let i = 0; i < 20_000; i++) heap.arrays.set(array, i, build(50));
      assert.equal(heap.collectSync().liveObjects, 1_000_001);
    });
  });
}

for (const collector of concurrent) {
  describe(`the middle of a mark under ${collector}`, () => {
    cleanUpAfterEach();

    it('keeps the child of an object that a weak ref hands out', async () => {
      const heap = openHeap({ collector, verify: true });
      const { next, build, sum } = links(heap);
      const weak = heap.weak(build(3));
      delayNextMark(30);
      const pending = heap.collect();
      const parent = weak.deref();
      const child = heap.root(next.get(parent));
      next.set(parent, NULL);
      assert.equal((await pending).liveObjects, 3);
      assert.equal(sum(child.ref), sumUpTo(2));
    });

    it('is verified although a weak ref hands out an object that has changed since', async () => {
      const heap = openHeap({ collector, verify: true });
      const { next, build } = links(heap);
      const { ref } = heap.root(build(1));
      const weak = heap.weak(ref);
      delayNextMark(30);
      const pending = heap.collect();
      next.set(ref, heap.arrays.alloc(1));
      assert.equal(weak.deref(), ref);
      assert.equal((await pending).fallback, null);
    });

    it('traces more weak refs than the log holds', async () => {
      const heap = openHeap({ collector });
      const { build } = links(heap);
      const weaks = Array.from({ length: 40_000 }, () => heap.weak(build(2)));
      delayNextMark(100);
      const pending = heap.collect();
      for (const weak of weaks) weak.deref();
      const { liveObjects, freedObjects } = await pending;
      assert.deepEqual([liveObjects, freedObjects], [80_000, 0]);
    });

    it('slows allocation by short waits when the marker is late', () => {
      const heap = openHeap({ collector, limit: '8MiB' });
      const { build } = links(heap);
      const cycles = [];
      heap.on('cycle', (cycle) => cycles.push(cycle));
      delayNextMark(400);
      heap.collect().catch(() => {});
      while (cycles.length === 0) {
        build(200);
        heap.safepoint();
      }
      assert.ok(cycles[0].waitMs > 0);
    });
  });
}

describe('other modes', () => {
  cleanUpAfterEach();

  it('none keeps everything until the heap is full', async () => {
    const heap = openHeap({ collector: 'none', limit: '1MiB' });
    const { build } = links(heap);
    build(10);
    const { liveObjects, freedObjects } = await heap.collect();
    assert.deepEqual([liveObjects, freedObjects, heap.stats().cycles], [10, 0, 0]);
    assert.throws(() => build(70_000), { code: 'ERR_HEAP_EXHAUSTED' });
  });

  it("collect does not depend on a test runner's fake timers", () => {
    const script = `
      const { Heap } = require('forkmark');
      require('node:test').mock.timers.enable();
      new Heap({ limit: '1m' }).collect().then(() => process.exit(7));`;
    assert.equal(spawnSync(process.execPath, ['-e', script]).status, 7);
  });

  it('snapshot names the collector that really runs', () => {
    assert.match(openHeap({ collector: 'snapshot' }).stats().collector, /^(fork|pss|copy)$/);
  });

  it('stress exposes a missing root at the next safepoint', () => {
    const heap = openHeap({ collector: 'stw', stress: true });
    const { Link, value } = links(heap);
    for (let i = 0; i < 50; i++) {
      const unrooted = Link.alloc();
      heap.safepoint();
      assert.notEqual(Link.alloc(), unrooted);
      assert.throws(() => value.get(unrooted), /was freed/);
    }
  });

  it('FORKMARK_STRESS poisons what an unchecked heap frees', () => {
    process.env.FORKMARK_STRESS = '1';
    const heap = openHeap({ collector: 'stw', checked: false });
    delete process.env.FORKMARK_STRESS;
    const { build, value } = links(heap);
    const unrooted = build(1);
    heap.safepoint();
    assert.equal(value.get(unrooted) >>> 0, 0xdbdbdbdb);
  });

  it('verify catches a wrong mark before anything is freed', () => {
    const heap = openHeap({ collector: 'stw', verify: true });
    const { build, sum } = links(heap);
    const list = heap.root(build(10));
    // A stale mark stops the marker at the head of the list.
    heap.store.memory.marks[list.ref >>> 5] |= 1 << list.ref;
    assert.throws(() => heap.collectSync(), {
      code: 'ERR_VERIFICATION',
      message: /reachable but not marked/,
    });
    assert.equal(heap.collectSync().liveObjects, 10);
    assert.equal(sum(list.ref), sumUpTo(10));
  });

  it('a listener may throw, collect or close', () => {
    const heap = openHeap({ collector: 'stw' });
    heap.once('cycle', () => assert.fail('from the listener'));
    assert.throws(() => heap.collectSync(), /from the listener/);
    heap.once('cycle', () => heap.collectSync());
    assert.deepEqual([heap.collectSync().number, heap.stats().cycles], [2, 3]);
    heap.once('cycle', () => heap.close());
    assert.deepEqual([heap.collectSync().number, heap.closed], [4, true]);
  });
});
