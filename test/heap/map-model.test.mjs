// Does the same random things to a HeapMap and to a Map, with iterators left open on both.
// Harness: one-build
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Heap, HeapExhaustedError, HeapMap } from 'forkmark';
import { collecting } from '../support/heaps.mjs';

const ODD_KEYS = [
  0,
  -0,
  '0',
  '',
  Number.NaN,
  'NaN',
  Infinity,
  0.1,
  2 ** 53,
  '\ud800',
  '\ufffd',
  'é',
];
const key = fc.oneof(fc.nat(5), fc.nat(900), fc.constantFrom(...ODD_KEYS), fc.string());
const keyRun = (first, count) => Array.from({ length: count }, (_, i) => first + i);

class Twins {
  model = new Map();
  iterators = [];
  serial = 0;
  exhaustions = 0;

  constructor(heap, padding) {
    this.heap = heap;
    this.map = new HeapMap(heap);
    this.padding = ' '.repeat(padding);
  }

  text = (ref) => ref && this.heap.strings.get(ref);

  set(key) {
    const text = this.serial++ + this.padding;
    try {
      this.map.set(key, this.heap.strings.from(text));
      this.model.set(key, text);
    } catch (error) {
      if (!(error instanceof HeapExhaustedError)) throw error;
      this.exhaustions++;
    }
  }

  get(key) {
    assert.equal(this.text(this.map.get(key)), this.model.get(key));
    assert.equal(this.map.has(key), this.model.has(key));
  }

  delete(key) {
    assert.equal(this.map.delete(key), this.model.delete(key));
  }

  setRun(first, count) {
    for (const key of keyRun(first, count)) this.set(key);
  }

  deleteRun(first, count) {
    for (const key of keyRun(first, count)) this.delete(key);
  }

  clear() {
    this.map.clear();
    this.model.clear();
  }

  open(slot) {
    this.iterators[slot] = [this.map.keys(), this.model.keys()];
  }

  advance(slot, steps) {
    if (this.iterators[slot] === undefined) this.open(slot);
    const [own, model] = this.iterators[slot];
    for (let i = 0; i < steps; i++) assert.deepEqual(own.next(), model.next());
  }

  /** Deletes near the iterators, which stand among the oldest entries. */
  deleteNth(place) {
    if (place < this.model.size) this.delete([...this.model.keys()][place]);
  }

  compare() {
    const entries = [...this.map].map(([key, ref]) => [key, this.text(ref)]);
    assert.deepEqual(entries, [...this.model]);
    for (const key of this.model.keys()) this.get(key);
    for (let slot = 0; slot < this.iterators.length; slot++) this.advance(slot, 3);
  }
}

const weighted = (weight, name, ...args) => ({
  weight,
  arbitrary: fc.tuple(fc.constant(name), ...args),
});
const step = fc.oneof(
  weighted(12, 'set', key),
  weighted(4, 'get', key),
  weighted(4, 'delete', key),
  weighted(8, 'deleteNth', fc.nat(5)),
  weighted(2, 'setRun', fc.nat(600), fc.nat(300)),
  weighted(2, 'deleteRun', fc.nat(600), fc.nat(600)),
  weighted(1, 'clear'),
  weighted(3, 'open', fc.nat(3)),
  weighted(10, 'advance', fc.nat(3), fc.nat(3)),
);

/** Returns what the runs went through, so that a test can tell that it was put to the test. */
function check(heapOptions, { numRuns, padding = 0 }) {
  const met = { cycles: 0, exhaustions: 0 };
  const agrees = fc.property(fc.array(step, { minLength: 20, maxLength: 120 }), (steps) => {
    const heap = new Heap({ collector: 'stw', limit: '4MiB', auto: false, ...heapOptions });
    try {
      const twins = new Twins(heap, padding);
      for (const [name, ...args] of steps) {
        twins[name](...args);
        heap.safepoint();
        assert.equal(twins.map.size, twins.model.size);
        assert.equal(twins.map.oldestKey(), twins.model.keys().next().value);
      }
      twins.compare();
      met.cycles += heap.stats().cycles;
      met.exhaustions += twins.exhaustions;
      twins.map.release();
      assert.equal(heap.collectSync().liveObjects, 0);
    } finally {
      heap.close();
    }
  });
  fc.assert(agrees, { seed: 1, numRuns });
  return met;
}

describe('HeapMap against a Map', () => {
  it('agrees', () => {
    check({}, { numRuns: 150 });
  });

  it('agrees under stress', () => {
    assert.ok(check({ stress: true, verify: true }, { numRuns: 20 }).cycles > 0);
  });

  for (const collector of collecting) {
    it(`agrees while a small ${collector} heap collects and runs out`, () => {
      const options = { collector, limit: '384KiB', verify: true };
      const { cycles, exhaustions } = check(options, { numRuns: 12, padding: 900 });
      assert.ok(cycles > 0 && exhaustions > 0);
    });
  }
});
