// A node is the plain JavaScript twin of one heap object. Each method calls the heap first and
// changes the twin afterwards, so a call that throws is expected to have changed nothing.
import assert from 'node:assert/strict';
import { NULL, smallInt } from 'forkmark';

export const refOf = (node) => node?.ref ?? NULL;

const NO_EDGES = new Map();

class Node {
  // No class fields: V8 defines those slowly in a class that has many subclasses.
  constructor(type, ref, sizeBytes, slots = 0) {
    this.type = type;
    this.ref = ref;
    /** Without the rounding to a size class. */
    this.sizeBytes = sizeBytes;
    this.slots = slots;
    /** From a slot to the node that it holds. */
    this.edges = slots > 0 ? new Map() : NO_EDGES;
  }

  /** How many objects of the heap it stands for. */
  get objects() {
    return 1;
  }

  link(slot, target) {
    this.store(slot, refOf(target));
    if (target) this.edges.set(slot, target);
    else this.edges.delete(slot);
  }

  /** The result puts the twin back as it is now, any number of times. */
  save() {
    const copy = ({ edges, values, content, hasPage }) => ({
      edges: new Map(edges),
      ...(values && { values: [...values] }),
      ...(content && { content: Buffer.from(content) }),
      ...(hasPage !== undefined && { hasPage }),
    });
    const saved = copy(this);
    return () => Object.assign(this, copy(saved));
  }

  /** Changes something that is not a ref, if the object has any such thing. */
  scribble(_random) {}

  expect(what, found, wanted) {
    if (Object.is(found, wanted)) return;
    assert.fail(`${what} of the '${this.type.name}' at ${this.ref} is ${found}, not ${wanted}`);
  }

  checkAlive() {
    if (!this.type.is(this.ref)) assert.fail(`the '${this.type.name}' at ${this.ref} was freed`);
  }

  checkSlot(slot) {
    const [found, wanted] = [this.load(slot), refOf(this.edges.get(slot))];
    if (found !== wanted) this.expect(`slot ${slot}`, found, wanted);
  }
}

/** Always alive. */
class SmallIntNode extends Node {
  get objects() {
    return 0;
  }

  check() {}

  checkAlive() {}
}

/** One has the low bits of the first object's ref. */
export const SMALL_INTS = [0, -1, 2048, 2 ** 29 - 1, -(2 ** 29)].map(
  (value) => new SmallIntNode(null, smallInt(value), 0),
);

/** Some look like refs, so that a marker which follows numbers keeps garbage and is found out. */
const NUMBERS = {
  i32: (random) => (random.int(2) ? random.int(1 << 20) : (random() * 2 ** 32) | 0),
  u32: (random) => (random.int(2) ? random.int(1 << 20) : (random() * 2 ** 32) >>> 0),
  f64: (random) => [NaN, -0, Infinity][random.int(20)] ?? (random() - 0.5) * 2 ** random.int(70),
};

/** `types` lists the fields' types in the order of their declaration. */
export function defineShape(heap, name, types) {
  const shape = heap.shape(name, Object.fromEntries(types.map((type, i) => [`f${i}`, type])));
  const fields = types.map((type, i) => {
    const { get, set } = shape.fields[`f${i}`];
    return { type, name: `f${i}`, get, set };
  });
  return {
    shape,
    refs: fields.filter(({ type }) => type === 'ref'),
    numbers: fields.filter(({ type }) => type !== 'ref'),
  };
}

export class RecordNode extends Node {
  constructor({ shape, refs, numbers }) {
    super(shape, shape.alloc(), shape.sizeBytes, refs.length);
    this.refs = refs;
    this.numbers = numbers;
    this.values = numbers.map(() => 0);
  }

  load(slot) {
    return this.refs[slot].get(this.ref);
  }

  store(slot, ref) {
    this.refs[slot].set(this.ref, ref);
  }

  scribble(random) {
    for (let left = Math.min(this.numbers.length, 4); left > 0; left--) {
      const index = random.int(this.numbers.length);
      const value = NUMBERS[this.numbers[index].type](random);
      this.numbers[index].set(this.ref, value);
      this.values[index] = value;
    }
  }

  check() {
    this.checkAlive();
    for (let slot = 0; slot < this.slots; slot++) this.checkSlot(slot);
    const { ref, numbers, values } = this;
    for (let i = 0; i < numbers.length; i++) {
      const found = numbers[i].get(ref);
      if (!Object.is(found, values[i])) this.expect(numbers[i].name, found, values[i]);
    }
  }
}

/** Of a longer array, this many of the empty slots are read. */
const SAMPLED_SLOTS = 128;

export class ArrayNode extends Node {
  constructor(heap, length) {
    super(heap.arrays, heap.arrays.alloc(length), 4 * (length + 1), length);
  }

  load(slot) {
    return this.type.get(this.ref, slot);
  }

  store(slot, ref) {
    this.type.set(this.ref, slot, ref);
  }

  /** `edgeAt` gives what the call has put at each offset from `start`. */
  #overwrite(start, count, edgeAt) {
    for (const [i, node] of Array.from({ length: count }, (_, i) => edgeAt(i)).entries()) {
      if (node) this.edges.set(start + i, node);
      else this.edges.delete(start + i);
    }
  }

  fill(node, start, count) {
    this.type.fill(this.ref, refOf(node), start, start + count);
    this.#overwrite(start, count, () => node);
  }

  copyFrom(source, sourceStart, start, count) {
    this.type.copy(source.ref, sourceStart, this.ref, start, count);
    this.#overwrite(start, count, (i) => source.edges.get(sourceStart + i));
  }

  check() {
    this.checkAlive();
    this.expect('the length', this.type.length(this.ref), this.slots);
    const { type, ref, slots, edges } = this;
    for (const slot of edges.keys()) this.checkSlot(slot);
    const stride = Math.ceil(slots / SAMPLED_SLOTS);
    for (let slot = slots - 1; slot >= 0; slot -= stride)
      if (type.get(ref, slot) !== NULL) this.checkSlot(slot);
  }
}

/** Its slots are keys, and an empty one is absent. */
export class MapNode extends Node {
  hasPage = false;

  constructor(heap) {
    super(heap.maps, heap.maps.alloc(), 64, 40);
  }

  get objects() {
    return 1 + this.hasPage + this.edges.size;
  }

  load(slot) {
    return this.type.get(this.ref, smallInt(slot)) ?? NULL;
  }

  store(slot, ref) {
    if (ref === NULL) this.type.delete(this.ref, smallInt(slot));
    else this.type.set(this.ref, smallInt(slot), ref);
    this.hasPage ||= ref !== NULL;
  }

  check() {
    this.checkAlive();
    this.expect('the size', this.type.size(this.ref), this.edges.size);
    for (const slot of this.edges.keys()) this.checkSlot(slot);
  }
}

export class NumbersNode extends Node {
  constructor(heap, length) {
    super(heap.numbers, heap.numbers.alloc(length), 8 * (length + 1));
    this.length = length;
    /** The first and the last element. The others stay 0. */
    this.values = length > 1 ? [0, 0] : [];
  }

  scribble(random) {
    for (const end of this.values.keys()) {
      const value = NUMBERS.f64(random);
      this.type.set(this.ref, end * (this.length - 1), value);
      this.values[end] = value;
    }
  }

  check() {
    const { type, ref, length, values } = this;
    this.checkAlive();
    this.expect('the length', type.length(ref), length);
    for (const [end, value] of values.entries())
      this.expect('an end', type.get(ref, end * (length - 1)), value);
    if (length > 2) this.expect('the middle', type.get(ref, length >> 1), 0);
  }
}

export class BytesNode extends Node {
  /** With a `fill` of 0 the heap must do the clearing. */
  constructor(heap, length, fill) {
    const content = Buffer.allocUnsafe(length).fill(fill);
    super(heap.bytes, fill === 0 ? heap.bytes.alloc(length) : heap.bytes.from(content), length + 4);
    this.content = content;
  }

  scribble(random) {
    const at = random.int(this.content.length + 1);
    const data = Buffer.alloc(Math.min(this.content.length - at, 64), 1 + random.int(255));
    this.type.write(this.ref, data, at);
    this.content.set(data, at);
  }

  check() {
    this.checkAlive();
    const { view, release } = this.type.pin(this.ref);
    this.expect('the content', this.content.equals(view) ? 'intact' : 'changed', 'intact');
    release();
  }
}

export class StringNode extends Node {
  constructor(heap, text) {
    super(heap.strings, heap.strings.from(text), 2 * text.length + 5);
    this.text = text;
  }

  check() {
    this.checkAlive();
    this.expect('the text', this.type.get(this.ref), this.text);
    this.expect('the length', this.type.length(this.ref), this.text.length);
  }
}
