import assert from 'node:assert/strict';
import { NULL } from 'forkmark';
import { classGranules } from '../../dist/heap/size-classes.js';
import { cleanUpAfterEach, openHeap } from '../support/heaps.mjs';

describe('shapes', () => {
  cleanUpAfterEach();

  for (const checked of [true, false]) {
    it(`keep each field apart, and start zeroed (checked: ${checked})`, () => {
      const heap = openHeap({ checked });
      const Mixed = heap.shape('Mixed', { f: 'f64', r: 'ref', i: 'i32', u: 'u32', g: 'f64' });
      const values = { f: -1.5, i: -(2 ** 31), u: 2 ** 32 - 1, g: Number.NaN };
      for (let round = 0; round < 2; round++) {
        const [first, second] = [Mixed.alloc(), Mixed.alloc()];
        const expected = { ...values, r: second };
        for (const [name, field] of Object.entries(Mixed.fields)) {
          assert.equal(field.get(first), 0);
          field.set(first, expected[name]);
        }
        for (const [name, field] of Object.entries(Mixed.fields)) {
          assert.equal(field.get(first), expected[name]);
          assert.equal(field.get(second), 0);
        }
        heap.collectSync();
      }
      assert.equal(Mixed.sizeBytes, 32);
    });
  }

  it('know their objects', () => {
    const heap = openHeap();
    const [Empty, Other] = [heap.shape('Empty', {}), heap.shape('Other', {})];
    const object = Empty.alloc();
    assert.deepEqual([Empty.is(object), Other.is(object), Empty.is(NULL)], [true, false, false]);
    assert.equal(heap.shapeOf(object), Empty);
    assert.equal(heap.shapeOf(heap.arrays.alloc(0)), heap.arrays);
    assert.equal(heap.shapeOf(heap.strings.from('')).name, 'string');
    heap.collectSync();
    assert.equal(Empty.is(object), false);
  });

  it('trace every ref of the widest shape', () => {
    const heap = openHeap();
    const names = Array.from({ length: 1024 }, (_, i) => `f${i}`);
    const Wide = heap.shape('Wide', Object.fromEntries(names.map((name) => [name, 'ref'])));
    const wide = heap.root(Wide.alloc()).ref;
    for (const name of names) Wide.fields[name].set(wide, heap.strings.from(name));
    assert.equal(heap.collectSync().liveObjects, 1025);
  });
});

describe('arrays, bytes and strings', () => {
  cleanUpAfterEach();
  const edges = [0, 1, 12, 13, 1019, 1020, 1021, 1024, 1025, 4096, 16_384, 16_385, 32_768, 100_000];

  it('give every size a class that holds it', () => {
    for (let granules = 1; granules <= 1024; granules++) {
      const slot = classGranules(granules);
      assert.ok(slot >= granules && classGranules(slot) >= slot);
      if (granules <= 256) assert.ok(slot <= granules * 1.25, `${granules} takes ${slot}`);
    }
  });

  it('come back zeroed from reused memory', () => {
    const heap = openHeap();
    for (let round = 0; round < 3; round++) {
      for (const length of edges) {
        const [bytes, array] = [heap.bytes.alloc(length), heap.arrays.alloc(length)];
        assert.deepEqual(heap.bytes.copy(bytes), new Uint8Array(length));
        heap.bytes.write(bytes, new Uint8Array(length).fill(7));
        assert.equal(heap.arrays.length(array), length);
        for (let i = 0; i < length; i++) {
          assert.equal(heap.arrays.get(array, i), NULL);
          heap.arrays.set(array, i, bytes);
        }
      }
      assert.equal(heap.collectSync().freedObjects, 2 * edges.length);
    }
  });

  it('keep neighbours of every length apart', () => {
    const heap = openHeap();
    const data = [...edges, ...edges].map((length, i) => new Uint8Array(length).fill(i + 1));
    const refs = data.map((bytes) => heap.bytes.from(bytes));
    assert.deepEqual(
      refs.map((ref) => heap.bytes.copy(ref)),
      data,
    );
  });

  it('take bytes from any buffer, view or text', () => {
    const { bytes } = openHeap();
    const words = Uint16Array.of(1, 0x0302, 4);
    const sources = [
      words.subarray(1, 2),
      new DataView(words.buffer, 2, 2),
      Uint8Array.of(2, 3).buffer,
      '\x02\x03',
      [2, 3],
    ];
    for (const source of sources) assert.deepEqual([...bytes.copy(bytes.from(source))], [2, 3]);
  });

  it('read and write single bytes, with or without a header', () => {
    const { bytes } = openHeap();
    for (const length of [2, 5000, 70_000]) {
      const ref = bytes.alloc(length);
      bytes.set(ref, 0, 7);
      bytes.set(ref, length - 1, 256 + 255);
      const all = bytes.copy(ref);
      assert.deepEqual([all[0], all.at(-1), bytes.get(ref, length - 1)], [7, 255, 255]);
    }
  });

  it('hold arrays of any numbers', () => {
    const heap = openHeap();
    const { numbers } = heap;
    const read = (ref) =>
      Array.from({ length: numbers.length(ref) }, (_, i) => numbers.get(ref, i));
    const values = [Number.NaN, -0, 0.1, 2 ** 53, -Infinity];
    const array = heap.root(numbers.from(values)).ref;
    numbers.fill(numbers.alloc(5), 9);
    assert.equal(heap.collectSync().freedObjects, 1);
    assert.deepEqual([read(array), read(numbers.alloc(5))], [values, [0, 0, 0, 0, 0]]);
    numbers.copy(array, 1, array, 2, 3);
    numbers.fill(array, 1, 0, 2);
    assert.deepEqual([read(array), heap.shapeOf(array)], [[1, 1, -0, 0.1, 2 ** 53], numbers]);
  });

  it('fit a power of two exactly', () => {
    const heap = openHeap();
    for (const length of [1024, 4096, 65_536]) heap.bytes.alloc(length);
    assert.equal(heap.stats().usedBytes, 1024 + 4096 + 65_536);
  });

  it('pin bytes without a copy, as a root', () => {
    const heap = openHeap();
    const bytes = heap.bytes.from('abc');
    const pin = heap.bytes.pin(bytes);
    pin.view[0] = 65;
    heap.bytes.write(bytes, 'C', 2);
    assert.equal(heap.collectSync().liveObjects, 1);
    assert.equal(Buffer.from(pin.view).toString(), 'AbC');
    pin[Symbol.dispose]();
    pin.release();
    assert.throws(() => pin.view, { code: 'ERR_RELEASED' });
    assert.equal(heap.collectSync().freedObjects, 1);
  });

  it('survive a pinned view being transferred', async () => {
    const heap = openHeap();
    const bytes = heap.bytes.from('abc');
    const pin = heap.bytes.pin(bytes);
    const stream = new ReadableStream({
      type: 'bytes',
      start: (source) => source.enqueue(pin.view),
    });
    const { value } = await stream.getReader().read();
    assert.deepEqual([pin.view.length, value.length], [0, 3]);
    pin.release();
    const again = heap.bytes.pin(bytes);
    assert.deepEqual([again.view, heap.bytes.copy(bytes)], [value, value]);
    again.release();
    heap.close();
    assert.equal(value[0], 0);
  });

  it('keep every code unit of a string', () => {
    const { strings } = openHeap();
    for (const text of ['', 'plain', 'café\0', '日本語 😀', 'lone \ud800', 'x'.repeat(70_000)]) {
      assert.equal(strings.get(strings.from(text)), text);
    }
  });

  it('reach data past 2 GiB and past the first 4 GiB segment', function () {
    // Nothing is written but the strings, so only Windows would have to commit all of it.
    if (process.platform === 'win32') this.skip();
    const heap = openHeap({ limit: '8GiB', collector: 'stw' });
    const texts = [];
    for (let i = 0; i < 2; i++) {
      heap.stack.push(heap.bytes.alloc(3 * 2 ** 30));
      const text = `${i}é`.repeat(2 ** 29 / 4096);
      texts.push([text, heap.root(heap.strings.from(text)).ref]);
    }
    const far = heap.stack.get(1);
    heap.bytes.write(far, 'end', 3 * 2 ** 30 - 3);
    assert.equal(heap.collectSync().liveObjects, 4);
    assert.equal(Buffer.from(heap.bytes.pin(far).view.subarray(-3)).toString(), 'end');
    for (const [text, ref] of texts) assert.equal(heap.strings.get(ref), text);
  });
});
