// The OS refuses a call on whose effect the heap relies.
import assert from 'node:assert/strict';
import { constants } from 'node:os';
import { nativeHeap } from '../../dist/native/heap.js';
import {
  armFault,
  cleanUpAfterEach,
  collecting,
  concurrent,
  delayNextMark,
  has,
  links,
  onLinux,
  openHeap,
  sumUpTo,
} from '../support/heaps.mjs';

const MiB = 2 ** 20;
const ALWAYS = 1e6;
const { EINVAL, ENOMEM, EPERM } = constants.errno;
const isZero = (bytes) => Buffer.alloc(bytes.length).equals(bytes);

const native = nativeHeap();
const opened = [];

/** A back end with no Heap around it, and two chunks in each space. */
function openBackend(name) {
  const buffers = native.openHeap(name, 2, 2, 1, false);
  opened.push(buffers);
  for (let chunk = 0; chunk < 4; chunk++) assert.ok(native.commitChunk(buffers.handle, chunk));
  return buffers;
}

const capture = (handle, cycle) => native.captureHeap(handle, [1, 0, 0, 2, 2], cycle);

function release(handle) {
  const deadlineMs = Date.now() + 20_000;
  while (native.releaseImage(handle, 1, false) !== 0) {
    assert.ok(Date.now() < deadlineMs, 'The image is still not released.');
    native.sleepMs(0.1);
  }
}

describe('when the OS refuses', () => {
  cleanUpAfterEach();
  afterEach(() => {
    for (const { handle, data, ...rest } of opened.splice(0)) {
      native.closeHeap(handle, [...data, ...Object.values(rest)], false);
    }
  });

  for (const collector of collecting) {
    it(`to take memory back, ${collector} wipes a chunk and its bitmaps`, () => {
      const { handle, objects, data, bitmaps, marks } = openBackend(collector);
      const parts = [objects, data[0], bitmaps, marks].map((buffer) => Buffer.from(buffer).fill(7));
      armFault('giveBack', EINVAL, ALWAYS);
      for (const chunk of [1, 3]) native.discardChunk(handle, chunk);
      // Each part has a share for each of its chunks, and every other chunk went.
      for (const [i, shares] of [2, 2, 8, 4].entries()) {
        const size = parts[i].length / shares;
        for (let share = 0; share < shares; share++) {
          const expected = Buffer.alloc(size, share % 2 === 0 ? 7 : 0);
          assert.ok(expected.equals(parts[i].subarray(share * size, (share + 1) * size)));
        }
      }
    });

    it(`to take memory back, ${collector} still allocates zeros`, () => {
      const heap = openHeap({ collector });
      heap.bytes.from(Buffer.alloc(8 * MiB, 'old'));
      armFault('giveBack', EINVAL, ALWAYS);
      heap.collectSync();
      assert.ok(isZero(heap.bytes.copy(heap.bytes.alloc(8 * MiB))));
    });

    it(`memory for a background task, ${collector} loses no object`, async () => {
      const heap = openHeap({ collector });
      const { build, sum } = links(heap);
      armFault('post', ENOMEM, ALWAYS);
      const list = heap.root(build(500_000)).ref;
      build(10);
      const { fallback, freedObjects } = await heap.collect();
      const needsThread = collector !== 'stw' && collector !== 'fork';
      assert.equal(fallback?.code, needsThread ? 'ERR_CAPTURE_FAILED' : undefined);
      assert.deepEqual(
        [freedObjects, sum(list), heap.stats().clonePid],
        [10, sumUpTo(500_000), null],
      );
      armFault('post', 0, 0);
      assert.equal((await heap.collect()).fallback, null);
    });
  }

  for (const collector of concurrent) {
    it(`a capture, or none was made, ${collector} can be wound up again and again`, () => {
      const { handle } = openBackend(collector);
      const windUp = () => {
        for (let i = 0; i < 2; i++) {
          native.abandonMarker(handle);
          native.stopMarker(handle);
          release(handle);
          const { markMs, ageMs } = native.markReport(handle);
          assert.deepEqual([markMs, ageMs, native.clonePid(handle)], [0, 0, 0]);
        }
      };
      windUp();

      const call = collector === 'fork' ? 'fork' : 'post';
      armFault(call, ENOMEM);
      native.stopPreparing(handle);
      assert.throws(() => capture(handle, 1), /memory|bad.alloc/);
      windUp();

      delayNextMark(60_000);
      capture(handle, 2);
      assert.notEqual(native.releaseImage(handle, 1, true), 0);
      assert.equal(native.markReport(handle).markMs, 0);
      windUp();
    });
  }

  (has('fork') ? it : it.skip)('to kill a clone, abandoning it still ends it', () => {
    const { handle } = openBackend('fork');
    delayNextMark(60_000);
    capture(handle, 1);
    const pid = native.clonePid(handle);
    armFault('kill', EPERM, ALWAYS);
    native.abandonMarker(handle);
    assert.throws(() => process.kill(pid, 0), { code: 'ESRCH' });
    assert.match(native.markerFailure(handle).message, /exited with status 0/);
  });

  (onLinux ? describe : describe.skip)('on Linux', () => {
    it('to lend the heap to a fork, the cycle falls back and says why', async () => {
      const heap = openHeap({ collector: 'fork' });
      heap.root(links(heap).build(100));
      armFault('inherit', ENOMEM);
      const { fallback, liveObjects } = await heap.collect();
      assert.deepEqual([fallback.code, liveObjects], ['ERR_CAPTURE_FAILED', 100]);
      assert.match(fallback.message, /lending memory to a fork: .*memory/);
      assert.equal((await heap.collect()).fallback, null);
    });

    for (const collector of ['fork', 'remap']) {
      it(`to keep the heap from forks, ${collector} works all the same`, async () => {
        armFault('withhold', ENOMEM, ALWAYS);
        const heap = openHeap({ collector });
        heap.root(links(heap).build(100));
        const { fallback, liveObjects } = await heap.collect();
        assert.deepEqual([fallback, liveObjects], [null, 100]);
      });
    }

    it("to map remap's chunks back, no write is lost and a later capture recovers", () => {
      const { handle, objects } = openBackend('remap');
      const bytes = Buffer.from(objects);
      const windUp = () => {
        native.abandonMarker(handle);
        release(handle);
      };
      capture(handle, 1);
      bytes.fill(1);
      for (const call of ['thaw', 'mapFile']) armFault(call, ENOMEM, ALWAYS);
      windUp();
      bytes[0] = 2;
      native.discardChunk(handle, 1);
      assert.throws(() => capture(handle, 2), /mmap.*memory/);
      windUp();

      for (const call of ['thaw', 'mapFile']) armFault(call, 0, 0);
      capture(handle, 3);
      windUp();
      const expected = Buffer.alloc(4 * MiB).fill(1, 0, 2 * MiB);
      expected[0] = 2;
      assert.ok(expected.equals(bytes));
    });
  });
});
