import assert from 'node:assert/strict';
import { once } from 'node:events';
import { closeSync, openSync, readSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runInNewContext } from 'node:vm';
import { Worker } from 'node:worker_threads';
import { snapshot } from 'forkmark';
import { createRandom } from '../../dist/base/random.js';
import {
  armFault,
  cleanUpAfterEach,
  onLinux,
  openHeap,
  whyNoWriteWatch,
} from '../support/heaps.mjs';
import { pinForReads } from './pinned-pages.mjs';
import { capturing, folderPerTest } from './support.mjs';

const MiB = 2 ** 20;
const PAGE_BYTES = 4096;
const PACKAGE = fileURLToPath(new URL('../..', import.meta.url));

const assertSame = (actual, expected) => assert.equal(Buffer.compare(actual, expected), 0);

/** No two pages are alike, so a page that is put back in the wrong place shows. */
function patterned(buffer) {
  const words = new Uint32Array(buffer);
  for (let i = 0; i < words.length; i++) words[i] = i + 1;
  return new Uint8Array(buffer);
}

describe('restore() with no argument', () => {
  const capture = capturing();

  it('restores every listed range, and nothing else', () => {
    const pool = Buffer.alloc(12, 1);
    const memory = new WebAssembly.Memory({ initial: 1 });
    const range = { memory, offset: 2, length: 2 };
    const snap = capture(pool.subarray(0, 2), pool.subarray(9, 11), range);
    pool.fill(2);
    memory.grow(1);
    const grown = new Uint8Array(memory.buffer).fill(3);
    range.offset = 0;
    snap.restore();
    assert.deepEqual([...pool], [1, 1, 2, 2, 2, 2, 2, 2, 2, 1, 1, 2]);
    assert.deepEqual([...grown.subarray(0, 5)], [3, 3, 0, 0, 3]);
  });

  it('writes nothing if one buffer has shrunk or is detached', () => {
    const first = Buffer.alloc(1);
    const [shrunk, detached] = [new ArrayBuffer(8, { maxByteLength: 8 }), new ArrayBuffer(8)];
    const snaps = [capture(first, shrunk), capture(first, detached)];
    first[0] = 1;
    shrunk.resize(4);
    structuredClone(detached, { transfer: [detached] });
    assert.throws(() => snaps[0].restore(), { code: 'ERR_OUT_OF_RANGE' });
    assert.throws(() => snaps[1].restore(), { code: 'ERR_DETACHED' });
    assert.equal(first[0], 1);
  });

  it('is not what an undefined variable asks for, and ends with the snapshot', () => {
    const snap = capture(Buffer.alloc(1));
    assert.throws(() => snap.restore(undefined), /not undefined/);
    snap.release();
    assert.throws(() => snap.restore(), { code: 'ERR_RELEASED' });
  });
});

describe('capture() of something that is not options', () => {
  cleanUpAfterEach();

  it('says what to write', () => {
    for (const [given, message] of [
      [new WebAssembly.Memory({ initial: 1 }), /buffers: \[memory\].*snapshot\.run/],
      [openHeap(), /heaps: \[heap\]/],
      [new Map([[1, 2]]), /cannot save Map.*snapshot\.run/],
      [runInNewContext('new Set()'), /cannot save Set/],
      [new (class Database {})(), /cannot save Database/],
      [Promise.resolve(), /cannot save Promise/],
      [[Buffer.alloc(1)], /\{ buffers, heaps \}/],
    ]) {
      assert.throws(() => snapshot.capture(given), { code: 'ERR_INVALID_ARGUMENT', message });
    }
  });

  it('takes options of any origin', () => {
    class Options {
      heaps = [];
    }
    for (const options of [runInNewContext('({})'), Object.create(null), new Options()]) {
      const snap = snapshot.capture(options);
      assert.equal(snap.clonePid, null);
      snap.release();
    }
  });
});

for (const [how, arm] of Object.entries({
  'with what write watch there is': () => {},
  'with no write watch': () => armFault('writeWatch', constants.errno.EPERM, 1e9),
  'with a write watch that fails at first': () => armFault('scanWritten', constants.errno.EIO, 9),
})) {
  describe(`restore and diff of large buffers, ${how}`, () => {
    const capture = capturing();
    const folder = folderPerTest();
    cleanUpAfterEach();
    beforeEach(arm);

    it('keep overlapping snapshots of one buffer right, through any steps', () => {
      const random = createRandom(7);
      const bytes = patterned(new ArrayBuffer(MiB));
      const [model, undone] = [Buffer.from(bytes), Buffer.alloc(MiB)];
      const held = [];
      const part = (from, to) => [from + random.int(MiB / 16), to - random.int(MiB / 16)];
      const take = () => {
        const [from, to] = part(random.int(MiB / 4), MiB - random.int(MiB / 4));
        held.push({ from, to, past: Buffer.from(model), snap: capture(bytes.subarray(from, to)) });
      };
      for (let i = 0; i < 3; i++) take();
      for (let step = 0; step < 150; step++) {
        for (let writes = random.int(4); writes > 0; writes--) {
          const at = random.int(bytes.length);
          const end = Math.min(bytes.length, at + 1 + random.int(2 * PAGE_BYTES));
          for (const array of [bytes, model]) array.fill(step, at, end);
        }
        const one = held[random.int(held.length)];
        const [from, to] = random.int(2) ? [one.from, one.to] : part(one.from, one.to);
        const view = bytes.subarray(from, to);
        if (step % 40 === 39) {
          held.shift().snap.release();
          take();
        } else if (random.int(2)) {
          one.snap.restore(view);
          one.past.copy(model, from, from, to);
        } else {
          undone.set(view);
          for (const { offset, length } of one.snap.diff(view)) {
            one.past.copy(undone, offset, from + offset, from + offset + length);
          }
          assertSame(undone.subarray(0, view.length), one.past.subarray(from, to));
        }
        assertSame(bytes, model);
      }
    });

    it('find more scattered pages than one request holds', () => {
      const bytes = patterned(new ArrayBuffer(5 * MiB));
      const snap = capture(bytes);
      const changes = [];
      for (let offset = 0; offset < bytes.length; offset += 2 * PAGE_BYTES) {
        bytes[offset] ^= 1;
        changes.push({ offset, length: 1 });
      }
      assert.deepEqual(snap.diff(bytes), changes);
      snap.restore();
      assertSame(bytes, patterned(new ArrayBuffer(bytes.length)));
    });

    it('see pages that were dropped and came back as zeros, time after time', () => {
      const buffer = new ArrayBuffer(8 * MiB, { maxByteLength: 8 * MiB });
      const before = Buffer.from(patterned(buffer));
      const snap = capture(buffer);
      for (const keptBytes of [0, MiB + 1]) {
        buffer.resize(keptBytes);
        buffer.resize(8 * MiB);
        snap.restore();
        assertSame(new Uint8Array(buffer), before);
        assert.deepEqual(snap.diff(buffer), []);
      }
    });

    it('see the first write to a page of a wasm memory, before and after it grows', () => {
      const memory = new WebAssembly.Memory({ initial: 128 });
      const snap = capture(memory);
      for (const offset of [5, 3 * MiB, 8 * MiB - 1]) {
        new Uint8Array(memory.buffer)[offset] = 1;
        memory.grow(16);
        assert.deepEqual(snap.diff(memory), [{ offset, length: 1 }]);
        snap.restore();
      }
    });

    it('see what the kernel writes', () => {
      const bytes = Buffer.alloc(MiB);
      const snap = capture(bytes);
      writeFileSync(join(folder(), 'text'), 'abc');
      const fd = openSync(join(folder(), 'text'));
      readSync(fd, bytes, 500_000, 3, 0);
      closeSync(fd);
      assert.deepEqual(snap.diff(bytes), [{ offset: 500_000, length: 3 }]);
    });

    it('lose no write of a Worker that has a snapshot of its own', async () => {
      const bytes = new Uint8Array(new SharedArrayBuffer(MiB));
      const snap = capture(bytes);
      const source = `
        const { bytes, path } = require('node:worker_threads').workerData;
        for (let at = 0; at < bytes.length; at += ${PAGE_BYTES}) bytes[at] = 1;
        const snap = require(path).snapshot.capture({ buffers: [bytes] });
        snap.diff(bytes);
        snap.release();`;
      await once(new Worker(source, { eval: true, workerData: { bytes, path: PACKAGE } }), 'exit');
      assert.equal(snap.diff(bytes).length, bytes.length / PAGE_BYTES);
    });
  });
}

(onLinux ? describe : describe.skip)('restore with a write watch', () => {
  const capture = capturing();
  const folder = folderPerTest();
  cleanUpAfterEach();

  /** Compares restored bytes until that has cost more than a fork, which renews the watch. */
  function renewWatch(snap, bytes, restoredBytes) {
    const rounds = (1024 * process.resourceUsage().maxRSS) / 2 / restoredBytes + 3;
    for (let round = 0; round < rounds; round++) assert.deepEqual(snap.diff(bytes), []);
  }

  // Bytes that are never asked for can be lost without anyone noticing.
  it('asks the clone for no page that is unwritten, or has long been restored', function () {
    if (whyNoWriteWatch()) this.skip();
    const bytes = new Uint8Array(new WebAssembly.Memory({ initial: 128 }).buffer).fill(1, MiB);
    const [snap, other] = [capture(bytes), capture(bytes)];
    bytes.fill(2, 4 * MiB);
    snap.restore();
    renewWatch(snap, bytes, 4 * MiB);
    assert.deepEqual(other.diff(bytes), []);
    process.kill(snap.clonePid, 'SIGKILL');
    bytes[3 * MiB] = 2;
    for (const part of [bytes.subarray(0, 3 * MiB), bytes.subarray(4 * MiB)]) snap.restore(part);
    assert.throws(() => snap.restore(), { code: 'ERR_CLONE_LOST' });
  });

  for (const when of ['before', 'after']) {
    it(`sees a write with no fault to pages that were pinned ${when} the capture`, function () {
      if (whyNoWriteWatch()) this.skip();
      const bytes = Buffer.from(new WebAssembly.Memory({ initial: 128 }).buffer).fill(1);
      const pinned = bytes.subarray(MiB, MiB + 2 * PAGE_BYTES);
      const early = when === 'after' && capture(bytes);
      const device = pinForReads(pinned);
      if (device === null) this.skip();
      try {
        const snap = early || capture(bytes);
        for (const byte of [2, 3]) {
          bytes.fill(0, 4 * MiB);
          snap.restore();
          // The second time, the watch has protected the pinned pages anew.
          if (byte === 3) renewWatch(snap, bytes, 4 * MiB);
          writeFileSync(join(folder(), 'data'), Buffer.alloc(pinned.length, byte));
          device.read(join(folder(), 'data'));
          assert.deepEqual(snap.diff(bytes), [{ offset: MiB, length: pinned.length }]);
          snap.restore();
          assertSame(bytes, Buffer.alloc(bytes.length, 1));
        }
      } finally {
        device.close();
      }
    });
  }
});
