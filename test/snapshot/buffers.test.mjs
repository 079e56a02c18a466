import assert from 'node:assert/strict';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { snapshot } from 'forkmark';
import { capturing } from './support.mjs';

const WASM_PAGE_BYTES = 65536;
const wasm = (options) => new WebAssembly.Memory({ initial: 2, maximum: 8, ...options });

function bytesOf(target) {
  if (!ArrayBuffer.isView(target)) return new Uint8Array(target.buffer ?? target);
  return new Uint8Array(target.buffer, target.byteOffset, target.byteLength);
}

const KINDS = {
  'a pooled Buffer': () => Buffer.from('a Buffer from the pool'),
  'a large Buffer': () => Buffer.alloc(3_000_001, 5),
  "a typed array on V8's heap": () => new Uint16Array([1, 2, 3, 4]),
  'a BigInt64Array at an offset': () => new BigInt64Array(new ArrayBuffer(9000), 4088, 3),
  'a DataView': () => new DataView(new ArrayBuffer(100), 7, 50),
  'an ArrayBuffer': () => new ArrayBuffer(5000),
  'a SharedArrayBuffer': () => new SharedArrayBuffer(70_000),
  'a resizable buffer': () => new ArrayBuffer(5000, { maxByteLength: 1 << 20 }),
  'a growable shared buffer': () => new SharedArrayBuffer(5000, { maxByteLength: 1 << 20 }),
  'a wasm memory': wasm,
  'a shared wasm memory': () => wasm({ shared: true }),
  "a wasm memory's buffer": () => wasm().buffer,
  'a view of a wasm memory': () => new Uint32Array(wasm().buffer, 4000, 5000),
  'an array from another context': () => runInNewContext('new Float64Array(100)'),
  'a memory from another context': () => runInNewContext('new WebAssembly.Memory({initial: 1})'),
};

function plainDiff(before, after) {
  const ranges = [];
  for (let i = 0; i < before.length; i++) {
    if (before[i] === after[i]) continue;
    if (i > 0 && before[i - 1] !== after[i - 1]) ranges.at(-1).length++;
    else ranges.push({ offset: i, length: 1 });
  }
  return ranges;
}

describe('a snapshot of buffers', () => {
  const capture = capturing();

  for (const [kind, make] of Object.entries(KINDS)) {
    it(`reads, compares and restores ${kind}`, () => {
      const target = make();
      // A tiny array must reach the capture without its buffer having been asked for.
      const early = capture(target);
      const bytes = bytesOf(target);
      const first = bytes.slice();
      for (let i = 0; i < bytes.length; i++) bytes[i] = (i * 7) % 251;
      const before = bytes.slice();
      const snap = capture(target);
      assert.deepEqual(snap.diff(target), []);

      const last = bytes.length - 1;
      for (const at of [0, 1, last]) bytes[at] ^= 0xff;
      assert.deepEqual(snap.read(target), before);
      assert.deepEqual(early.read(target), first);
      assert.deepEqual(snap.diff(target), [
        { offset: 0, length: 2 },
        { offset: last, length: 1 },
      ]);
      snap.restore(target);
      assert.deepEqual(bytes, before);
    });
  }

  it('holds every kind at once', () => {
    const targets = Object.values(KINDS).map((make) => make());
    for (const [i, target] of targets.entries()) bytesOf(target).fill(i + 1);
    const snap = capture(...targets);
    for (const [i, target] of targets.entries()) {
      const { length } = bytesOf(target).fill(0);
      assert.deepEqual(snap.read(target), new Uint8Array(length).fill(i + 1));
    }
  });

  it('agrees with a plain copy for any writes and any view', () => {
    const size = 600_000;
    // Near the ends of pages and of the chunks that are compared.
    const edge = fc.tuple(fc.constantFrom(0, 1, 64, 128), fc.integer({ min: -3, max: 3 }));
    const place = fc.oneof(
      fc.nat(size),
      edge.map(([page, by]) => Math.max(0, page * 4096 + by)),
    );
    const write = fc.tuple(place, fc.oneof(fc.nat(8), fc.nat(9000)), fc.nat(2));
    const property = fc.property(fc.array(write), place, place, (writes, a, b) => {
      const whole = new Uint8Array(size).fill(1, size / 2);
      const before = whole.slice();
      const snap = capture(whole);
      for (const [at, length, value] of writes) whole.fill(value, at, at + length);
      const [from, to] = [Math.min(a, b), Math.max(a, b)];
      const view = whole.subarray(from, to);
      assert.deepEqual(snap.diff(view), plainDiff(before.subarray(from, to), view));
      const expected = whole.slice();
      expected.set(before.subarray(from, to), from);
      snap.restore(view);
      assert.deepEqual(whole, expected);
      snap.release();
    });
    fc.assert(property, { seed: 4, numRuns: 25 });
  });

  it('reaches past 4 GiB', () => {
    const huge = new Float64Array(2 ** 29 + 1024);
    const tail = huge.subarray(2 ** 29 - 1);
    tail[2] = 1.5;
    const snap = capture(huge);
    tail[2] = 0;
    assert.equal(new Float64Array(snap.read(tail).buffer)[2], 1.5);
    snap.restore(tail);
    assert.equal(huge[2 ** 29 + 1], 1.5);
  });

  it('follows a wasm memory through grow', () => {
    const memory = wasm();
    const range = { memory, offset: 100, length: 4 };
    const stale = new Uint8Array(memory.buffer, 100, 4).fill(9);
    const [whole, part] = [capture(memory), capture(range)];
    memory.grow(3);
    const fresh = new Uint8Array(memory.buffer, 100, 4).fill(1, 2);

    assert.equal(whole.read(memory).length, 2 * WASM_PAGE_BYTES);
    assert.deepEqual(whole.diff(memory), [{ offset: 102, length: 2 }]);
    assert.deepEqual(whole.diff(range), [{ offset: 2, length: 2 }]);
    assert.deepEqual([...part.read(fresh)], [9, 9, 9, 9]);
    part.restore({ ...range });
    assert.deepEqual([...fresh], [9, 9, 9, 9]);
    assert.throws(() => whole.read(stale), { code: 'ERR_DETACHED', message: /survive grow/ });
    const added = { memory, offset: 2 * WASM_PAGE_BYTES, length: 1 };
    assert.throws(() => whole.read(added), { code: 'ERR_NOT_CAPTURED' });
    assert.throws(() => part.read(memory), { code: 'ERR_NOT_CAPTURED' });
  });

  it('keeps the bytes of a buffer that is resized', () => {
    const buffer = new ArrayBuffer(20_000, { maxByteLength: 40_000 });
    const tracking = new Uint8Array(buffer).fill(3);
    const fixed = new Uint8Array(buffer, 10_000, 8);
    const snap = capture(buffer);
    buffer.resize(10);
    assert.deepEqual(snap.read(buffer), new Uint8Array(20_000).fill(3));
    assert.deepEqual(snap.diff(tracking), []);
    assert.throws(() => snap.restore(buffer), { code: 'ERR_OUT_OF_RANGE', message: /to 20000/ });
    assert.throws(() => snap.read(fixed), { code: 'ERR_OUT_OF_RANGE', message: /shrunk/ });
    buffer.resize(30_000);
    assert.deepEqual(snap.diff(buffer), [{ offset: 10, length: 19_990 }]);
    assert.throws(() => snap.diff(tracking), { code: 'ERR_NOT_CAPTURED' });
  });

  it('reads a listed view after its buffer has shrunk past it', () => {
    const buffer = new ArrayBuffer(100, { maxByteLength: 200 });
    const views = [new Uint8Array(buffer, 60, 40).fill(3), new DataView(buffer, 60)];
    const snap = capture(...views);
    buffer.resize(20);
    for (const view of views) {
      assert.deepEqual(snap.read(view), new Uint8Array(40).fill(3));
      assert.throws(() => snap.restore(view), { code: 'ERR_OUT_OF_RANGE', message: /to 100/ });
    }
  });

  it('ends a wasm range with no length where its memory ended', () => {
    const range = { memory: wasm(), offset: 8 };
    const snap = capture(range);
    range.memory.grow(1);
    new Uint8Array(range.memory.buffer).fill(1, 2 * WASM_PAGE_BYTES - 1);
    assert.deepEqual(snap.diff(range), [{ offset: 2 * WASM_PAGE_BYTES - 9, length: 1 }]);
  });

  it('says that a listed memory has grown, and does not ask to list it', () => {
    const memory = wasm();
    const snap = capture(memory);
    memory.grow(1);
    const message = /had 131072 bytes at the capture, and has grown/;
    assert.throws(() => snap.diff(memory.buffer), { code: 'ERR_NOT_CAPTURED', message });
  });

  it('takes an empty buffer, with no clone', () => {
    const empty = Buffer.alloc(0);
    const snap = capture(empty);
    assert.deepEqual([snap.read(empty).length, snap.diff(empty), snap.clonePid], [0, [], null]);
  });

  it('refuses what was not listed, a neighbour in the pool included', () => {
    const pool = Buffer.alloc(64);
    const snap = capture(pool.subarray(8, 16));
    for (const method of ['read', 'diff', 'restore']) {
      for (const other of [Buffer.alloc(8), pool, pool.subarray(16, 20), pool.subarray(7, 9)]) {
        assert.throws(() => snap[method](other), { code: 'ERR_NOT_CAPTURED', message: /List it/ });
      }
    }
  });

  it('refuses a detached buffer, before and after the capture', () => {
    const bytes = new Uint8Array(100);
    const snap = capture(bytes);
    structuredClone(bytes.buffer, { transfer: [bytes.buffer] });
    assert.throws(() => snap.read(bytes), { code: 'ERR_DETACHED' });
    assert.throws(() => capture(bytes.buffer), { code: 'ERR_DETACHED' });
  });

  it('refuses all use after release, which may be repeated', () => {
    const bytes = new Uint8Array(100);
    const snap = capture(bytes);
    snap[Symbol.dispose]();
    snap.release();
    assert.equal(snap.released, true);
    for (const method of ['read', 'diff', 'restore']) {
      assert.throws(() => snap[method](bytes), { code: 'ERR_RELEASED' });
    }
  });

  it('names the mistake in a wrong call', () => {
    const memory = wasm();
    for (const [options, message] of [
      [{ buffer: [] }, /Did you mean 'buffers'/],
      [Buffer.alloc(1), /List the buffer/],
      [null, /options object/],
      [{ buffers: Buffer.alloc(1) }, /must be an array/],
      [{ buffers: ['text'] }, /not 'text'/],
      [{ buffers: [undefined] }, /not undefined/],
      [{ buffers: [{ memory, offset: -1 }] }, /offset must be a whole number/],
      [{ buffers: [{ memory, lenght: 1 }] }, /Did you mean 'length'/],
      [{ buffers: [{ memory, offset: 1, length: 2 * WASM_PAGE_BYTES }] }, /outside this wasm/],
      [{ heaps: [{}] }, /takes Heaps/],
    ]) {
      assert.throws(() => snapshot.capture(options), message);
    }
  });
});
