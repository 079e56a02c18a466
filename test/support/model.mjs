// Drives a heap and a plain JavaScript graph with the same random steps, and compares them.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Heap, NULL } from 'forkmark';
import { spin } from './heaps.mjs';

const pick = fc.nat(1000);
const step = (weight, name, ...args) => ({
  weight,
  arbitrary: fc.tuple(fc.constant(name), ...args),
});
const sizes = (...notable) => fc.oneof(fc.nat(40), fc.constantFrom(...notable));

const steps = fc.array(
  fc.oneof(
    step(6, 'allocPair'),
    step(2, 'allocWide'),
    step(2, 'allocArray', sizes(255, 4095, 4096, 8191, 8192, 20_000)),
    step(2, 'allocBytes', sizes(1019, 1020, 1024, 16_384, 16_385, 70_000)),
    step(1, 'allocString', fc.string({ unit: 'binary' })),
    step(2, 'litter', fc.nat(3000)),
    step(10, 'link', pick, pick, pick),
    step(3, 'unlink', pick, pick),
    step(4, 'steal', pick, pick),
    step(3, 'addRoot', pick),
    step(2, 'setRoot', pick, pick),
    step(2, 'dropRoot', pick),
    step(2, 'push', pick),
    step(1, 'setSlot', pick, pick),
    step(1, 'truncate', pick),
    step(3, 'addWeak', pick),
    step(4, 'deref', pick),
    step(1, 'dropWeak', pick),
    step(3, 'safepoint'),
    step(3, 'startCycle'),
    step(1, 'finishMark'),
    step(1, 'finishCycle'),
    step(1, 'collectFully'),
  ),
  { minLength: 20, maxLength: 150, size: 'max' },
);

class Model {
  roots = [];
  stack = [];
  weaks = [];
  /** What a program could hold in local variables. A safepoint empties it. */
  locals = [];
  serial = 0;

  constructor(heap) {
    this.heap = heap;
    const wide = Object.fromEntries([0, 1, 2, 3, 4, 5, 6].map((i) => [`r${i}`, 'ref']));
    this.Pair = heap.shape('Pair', { tag: 'f64', r0: 'ref', r1: 'ref' });
    this.Wide = heap.shape('Wide', { ...wide, tag: 'u32' });
  }

  reachable(starts) {
    const seen = new Set(starts.filter(Boolean));
    for (const node of seen) for (const child of node.edges.values()) seen.add(child);
    return seen;
  }
  rooted() {
    return [...this.roots.map((root) => root.node), ...this.stack];
  }
  usable() {
    return [...this.reachable([...this.locals, ...this.rooted()])];
  }
  choose(items, n) {
    return items[n % items.length];
  }
  node(n) {
    return this.choose(this.usable(), n);
  }

  born(type, ref, slots, content) {
    this.locals.unshift({ type, ref, slots, content, edges: new Map() });
  }
  allocShape(shape, slots) {
    const ref = shape.alloc();
    assert.equal(shape.fields.tag.get(ref), 0);
    shape.fields.tag.set(ref, ++this.serial);
    this.born(shape, ref, slots, this.serial);
  }
  allocPair() {
    this.allocShape(this.Pair, 2);
  }
  allocWide() {
    this.allocShape(this.Wide, 7);
  }
  allocArray(length) {
    this.born(this.heap.arrays, this.heap.arrays.alloc(length), length, length);
  }
  allocBytes(length) {
    const content = new Uint8Array(length).fill(++this.serial);
    this.born(this.heap.bytes, this.heap.bytes.from(content), 0, content);
  }
  allocString(text) {
    this.born(this.heap.strings, this.heap.strings.from(text), 0, text);
  }
  litter(count) {
    for (let i = 0; i < count; i++) this.Pair.fields.tag.set(this.Pair.alloc(), -1);
  }

  /** A few slots from each end, so that a large array is used in its first and last blocks. */
  slotOf(node, n) {
    const slot = (n >> 1) % Math.min(node.slots, 7);
    return n % 2 ? slot : node.slots - 1 - slot;
  }
  read(node, slot) {
    return node.type.fields?.[`r${slot}`].get(node.ref) ?? node.type.get(node.ref, slot);
  }
  write(node, slot, target) {
    if (node.type.fields) node.type.fields[`r${slot}`].set(node.ref, target?.ref ?? NULL);
    else node.type.set(node.ref, slot, target?.ref ?? NULL);
    if (target) node.edges.set(slot, target);
    else node.edges.delete(slot);
  }
  link(from, slot, to) {
    const node = this.choose(
      this.usable().filter((each) => each.slots > 0),
      from,
    );
    if (node) this.write(node, this.slotOf(node, slot), this.node(to));
  }
  unlink(from, edge) {
    const node = this.choose(
      this.usable().filter((each) => each.edges.size > 0),
      from,
    );
    if (!node) return undefined;
    const [slot, child] = this.choose([...node.edges], edge);
    this.write(node, slot, undefined);
    return child;
  }
  /** Moves the only ref to an object to where the marker may already have been. */
  steal(from, edge) {
    const child = this.unlink(from, edge);
    if (child) this.roots.push({ node: child, root: this.heap.root(child.ref) });
  }

  addRoot(n) {
    const node = this.node(n);
    this.roots.push({ node, root: this.heap.root(node?.ref ?? NULL) });
  }
  setRoot(which, n) {
    const entry = this.choose(this.roots, which);
    if (!entry) return;
    this.locals.push(entry.node);
    entry.node = this.node(n);
    entry.root.ref = entry.node?.ref ?? NULL;
  }
  dropRoot(which) {
    const [entry] = this.roots.splice(which % this.roots.length, 1);
    this.locals.push(entry?.node);
    entry?.root.release();
  }
  push(n) {
    const node = this.node(n);
    this.stack.push(node);
    this.heap.stack.push(node?.ref ?? NULL);
  }
  setSlot(which, n) {
    if (this.stack.length === 0) return;
    const index = which % this.stack.length;
    this.locals.push(this.stack[index]);
    this.stack[index] = this.node(n);
    this.heap.stack.set(index, this.stack[index]?.ref ?? NULL);
  }
  truncate(n) {
    this.locals.push(...this.stack.splice(n % (this.stack.length + 1)));
    this.heap.stack.truncate(this.stack.length);
  }

  addWeak(n) {
    const node = this.node(n);
    if (node) this.weaks.push({ node, weak: this.heap.weak(node.ref) });
  }
  deref(which) {
    const entry = this.choose(this.weaks, which);
    if (!entry) return;
    const ref = entry.weak.deref();
    if (ref === NULL) {
      assert.ok(!this.usable().includes(entry.node), 'a weak ref lost a reachable object');
      entry.cleared = true;
    } else {
      assert.ok(!entry.cleared, 'a weak ref came back');
      assert.equal(ref, entry.node.ref);
      this.locals.unshift(entry.node);
    }
  }
  dropWeak(which) {
    this.weaks.splice(which % this.weaks.length, 1)[0]?.weak.release();
  }

  safepoint() {
    this.locals = [];
    this.heap.safepoint();
  }
  startCycle() {
    this.locals = [];
    // Closing the heap rejects what is still pending.
    this.heap.collect().catch(() => {});
  }
  finishMark() {
    this.locals = [];
    spin(this.heap, () => this.heap.phase !== 'marking');
    this.compare();
  }
  finishCycle() {
    this.locals = [];
    spin(this.heap, () => this.heap.phase === 'idle');
    this.compare();
  }
  collectFully() {
    this.locals = [];
    const cycle = this.heap.collectSync();
    const live = this.reachable(this.rooted());
    this.compare();
    assert.equal(cycle.fallback, null);
    if (this.heap.collector === 'none') return;
    assert.equal(cycle.liveObjects, live.size, 'garbage survived a full collection');
    assert.equal(this.heap.stats().usedBytes, cycle.liveBytes);
    for (const { node, weak } of this.weaks)
      assert.equal(weak.deref(), live.has(node) ? node.ref : NULL);
  }

  compare() {
    for (const { node, root } of this.roots) assert.equal(root.ref, node?.ref ?? NULL);
    for (const [i, node] of this.stack.entries())
      assert.equal(this.heap.stack.get(i), node?.ref ?? NULL);
    for (const node of this.usable()) {
      const { type, ref } = node;
      assert.ok(type.is(ref), `a reachable ${type.name} was freed`);
      assert.deepEqual(this.contentOf(node), node.content);
      for (let n = 0; n < 14 && node.slots > 0; n++) {
        const slot = this.slotOf(node, n);
        assert.equal(this.read(node, slot), node.edges.get(slot)?.ref ?? NULL);
      }
    }
  }
  contentOf({ type, ref }) {
    if (type.fields) return type.fields.tag.get(ref);
    if (type === this.heap.arrays) return type.length(ref);
    return type === this.heap.bytes ? type.copy(ref) : type.get(ref);
  }
}

/** `onOpen` runs for each fresh heap. Throws if the heap and the model ever disagree. */
export function checkAgainstModel(options, { runs, onOpen = () => {} }) {
  const property = fc.property(steps, (script) => {
    const heap = new Heap({ limit: '16MiB', auto: false, ...options });
    try {
      onOpen(heap);
      const model = new Model(heap);
      for (const [name, ...args] of script) model[name](...args);
      model.finishCycle();
      model.collectFully();
    } finally {
      heap.close();
    }
  });
  fc.assert(property, {
    numRuns: Number(process.env.FORKMARK_MODEL_RUNS ?? runs),
    seed: Number(process.env.FORKMARK_MODEL_SEED ?? 1),
    endOnFailure: true,
    includeErrorInReport: true,
  });
}
