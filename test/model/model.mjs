// The twin of a whole heap: its roots, its weak refs, and what a collector owes them.
import assert from 'node:assert/strict';
import { NULL } from 'forkmark';
import { refOf } from './nodes.mjs';

function reachableFrom(starts) {
  const seen = new Set(starts);
  seen.delete(undefined);
  for (const node of seen) for (const child of node.edges.values()) seen.add(child);
  return seen;
}

export class Model {
  roots = [];
  stack = [];
  weaks = [];
  /** What a program could hold in local variables. A safepoint empties it. */
  locals = [];
  /** For each pending `collect()`, the weak refs that it must clear. */
  promised = new Set();

  constructor(heap) {
    this.heap = heap;
  }

  /** Takes in an object that was just allocated. */
  hold(node) {
    this.locals.push(node);
    return node;
  }

  addRoot(node) {
    this.roots.push({ node, root: this.heap.root(refOf(node)) });
  }

  setRoot(index, node) {
    this.roots[index].root.ref = refOf(node);
    this.roots[index].node = node;
  }

  dropRoot(index) {
    this.roots[index].root.release();
    this.roots.splice(index, 1);
  }

  push(node) {
    this.heap.stack.push(refOf(node));
    this.stack.push(node);
  }

  setSlot(index, node) {
    this.heap.stack.set(index, refOf(node));
    this.stack[index] = node;
  }

  truncate(height) {
    this.heap.stack.truncate(height);
    this.stack.length = height;
  }

  addWeak(node) {
    this.weaks.push({ node, weak: this.heap.weak(node.ref), cleared: false });
  }

  dropWeak(index) {
    this.weaks[index].weak.release();
    this.weaks.splice(index, 1);
  }

  /** The node, or undefined. Whether it was right to be cleared is for the next audit to say. */
  deref(entry) {
    const ref = entry.weak.deref();
    if (ref === NULL) {
      entry.cleared = true;
      return undefined;
    }
    assert.ok(!entry.cleared, 'a weak ref came back');
    assert.equal(ref, entry.node.ref, 'a weak ref names another object');
    // It may lead to any of the others.
    for (const doomed of this.promised) if (doomed.has(entry)) doomed.clear();
    return this.hold(entry.node);
  }

  safepoint() {
    this.locals = [];
    this.heap.safepoint();
  }

  async collect() {
    this.locals = [];
    const live = this.live();
    const doomed = new Set(this.weaks.filter(({ node }) => !live.has(node)));
    this.promised.add(doomed);
    try {
      await this.heap.collect();
    } finally {
      this.promised.delete(doomed);
    }
    if (this.heap.collector === 'none') return;
    for (const { weak } of this.weaks.filter((entry) => doomed.has(entry)))
      assert.equal(weak.deref(), NULL, 'collect() kept what was unreachable at the call');
  }

  live() {
    return reachableFrom([...this.locals, ...this.roots.map(({ node }) => node), ...this.stack]);
  }

  /** Compares everything that the program can reach, and returns it. It revives nothing. */
  audit() {
    const { heap } = this;
    for (const { node, root } of this.roots) assert.equal(root.ref, refOf(node), 'a root changed');
    assert.equal(heap.stack.height, this.stack.length, 'the stack changed');
    for (const [i, node] of this.stack.entries())
      assert.equal(heap.stack.get(i), refOf(node), 'the stack changed');
    const live = this.live();
    const refs = new Set();
    for (const node of live) {
      node.check();
      refs.add(node.ref);
    }
    assert.equal(refs.size, live.size, 'a reachable object was freed, and its slot reused');
    for (const { node, cleared } of this.weaks)
      assert.ok(!(cleared && live.has(node)), 'a weak ref lost a reachable object');
    return live;
  }

  /** After a whole cycle in one pause, the heap holds exactly what is reachable. */
  collectAndAudit() {
    this.locals = [];
    const cycle = this.heap.collectSync();
    const live = this.audit();
    if (this.heap.collector === 'none') return live;
    assert.equal(cycle.liveObjects, live.size, 'a full collection miscounts the live objects');
    assert.equal(this.heap.stats().usedBytes, cycle.liveBytes, 'usedBytes is not what is live');
    for (const { node, weak } of this.weaks)
      assert.equal(weak.deref(), live.has(node) ? node.ref : NULL, 'a weak ref is wrong');
    return live;
  }

  /** Lets go of everything, which must leave nothing. */
  drain({ stress = false } = {}) {
    while (this.roots.length > 0) this.dropRoot(this.roots.length - 1);
    this.truncate(0);
    this.collectAndAudit();
    while (this.weaks.length > 0) this.dropWeak(0);
    if (this.heap.collector === 'none') return;
    const { usedBytes, footprintBytes } = this.heap.stats();
    assert.equal(usedBytes, 0, 'bytes are in use in an empty heap');
    // `stress` sets emptied blocks aside.
    if (!stress) assert.equal(footprintBytes, 0, 'blocks are in use in an empty heap');
  }
}
