// The twin of a whole heap: its roots, weak refs, weak maps and registry, and what a collector owes them.
import assert from 'node:assert/strict';
import { NULL } from 'forkmark';
import { refOf, SMALL_INTS } from './nodes.mjs';

function reachableFrom(starts, tables) {
  const seen = new Set([...SMALL_INTS, ...starts]);
  seen.delete(undefined);
  for (const node of seen) {
    if (node.edges.size > 0) for (const child of node.edges.values()) seen.add(child);
    for (const { entries } of tables) if (entries.has(node)) seen.add(entries.get(node));
  }
  return seen;
}

const isReleased = { code: 'ERR_RELEASED' };

export class Model {
  roots = [];
  stack = [];
  weaks = [];
  /** Weak maps, each with a Map from node to node. */
  tables = [];
  /** What is registered, and has not been reported dead at an audit. */
  mortals = [];
  /** What a program could hold in local variables. A safepoint empties it. */
  locals = [];
  /** For each pending `collect()`, the weak refs that it must clear. */
  promised = new Set();

  constructor(heap) {
    this.heap = heap;
    this.registry = heap.finalizationRegistry((mortal) => {
      assert.equal(mortal.state, 'registered', 'a callback came twice, or after unregister');
      mortal.state = 'dead';
    });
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

  addTable() {
    this.tables.push({ map: this.heap.weakMap(), entries: new Map() });
  }

  dropTable(index) {
    this.tables[index].map.release();
    this.tables.splice(index, 1);
  }

  /** Without a value, it deletes. */
  enter({ map, entries }, key, value) {
    if (value) map.set(key.ref, value.ref);
    else assert.equal(map.delete(key.ref), entries.has(key), 'a weak map deletes wrongly');
    if (value) entries.set(key, value);
    else entries.delete(key);
  }

  lookUp({ map, entries }, key) {
    const value = entries.get(key);
    assert.equal(map.get(key.ref), value?.ref, 'a weak map is wrong');
    return value;
  }

  register(node) {
    const mortal = { node, state: 'registered' };
    this.registry.register(node.ref, mortal);
    this.mortals.push(mortal);
  }

  unregister(mortal) {
    assert.equal(this.registry.unregister(mortal), mortal.state === 'registered');
    if (mortal.state === 'registered') mortal.state = 'unregistered';
  }

  /** To go with a snapshot. The result puts the model back, once the heap is restored. */
  save() {
    const copy = ({ roots, stack, weaks, tables, mortals }) => ({
      roots: roots.map((entry) => ({ ...entry })),
      stack: [...stack],
      weaks: weaks.map((entry) => ({ ...entry })),
      tables: tables.map(({ map, entries }) => ({ map, entries: new Map(entries) })),
      mortals: [...mortals],
    });
    const saved = copy(this);
    const states = this.mortals.map(({ state }) => state);
    const revivable = [...this.live(), ...this.weaks.map(({ node }) => node)];
    const nodes = Array.from(reachableFrom(revivable, this.tables), (node) => node.save());
    return () => {
      const kept = new Set([...saved.roots, ...saved.weaks].map(({ root, weak }) => root ?? weak));
      for (const { root } of this.roots)
        if (!kept.has(root)) assert.throws(() => root.ref, isReleased);
      for (const { weak } of this.weaks)
        if (!kept.has(weak)) assert.throws(() => weak.deref(), isReleased);
      for (const mortal of this.mortals) mortal.state = 'undone';
      Object.assign(this, copy(saved), { locals: [] });
      for (const [i, mortal] of this.mortals.entries()) mortal.state = states[i];
      for (const restore of nodes) restore();
      for (const doomed of this.promised) doomed.clear();
    };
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
    const rooted = this.roots.map(({ node }) => node);
    return reachableFrom([...this.locals, ...rooted, ...this.stack], this.tables);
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
      for (const table of this.tables) this.lookUp(table, node);
    }
    assert.equal(refs.size, live.size, 'a reachable object was freed, and its slot reused');
    for (const { node, cleared } of this.weaks)
      assert.ok(!(cleared && live.has(node)), 'a weak ref lost a reachable object');
    for (const { node, state } of this.mortals)
      assert.ok(!(state === 'dead' && live.has(node)), 'a reachable object was reported dead');
    return live;
  }

  /** After a whole cycle in one pause, the heap holds exactly what is reachable. */
  collectAndAudit() {
    this.locals = [];
    const cycle = this.heap.collectSync();
    const live = this.audit();
    if (this.heap.collector === 'none') return live;
    const objects = [...live].reduce((sum, node) => sum + node.objects, 0);
    assert.equal(cycle.liveObjects, objects, 'a full collection miscounts the live objects');
    assert.equal(this.heap.stats().usedBytes, cycle.liveBytes, 'usedBytes is not what is live');
    for (const { node, weak } of this.weaks)
      assert.equal(weak.deref(), live.has(node) ? node.ref : NULL, 'a weak ref is wrong');
    this.mortals = this.mortals.filter(({ state }) => state === 'registered');
    for (const { node } of this.mortals) assert.ok(live.has(node), 'a death was not reported');
    for (const { entries } of this.tables)
      for (const key of entries.keys()) if (!live.has(key)) entries.delete(key);
    return live;
  }

  /** Lets go of everything, which must leave nothing. */
  drain({ stress = false } = {}) {
    while (this.roots.length > 0) this.dropRoot(this.roots.length - 1);
    while (this.tables.length > 0) this.dropTable(0);
    this.truncate(0);
    this.collectAndAudit();
    this.registry.release();
    while (this.weaks.length > 0) this.dropWeak(0);
    if (this.heap.collector === 'none') return;
    const { usedBytes, footprintBytes } = this.heap.stats();
    assert.equal(usedBytes, 0, 'bytes are in use in an empty heap');
    // `stress` sets emptied blocks aside.
    if (!stress) assert.equal(footprintBytes, 0, 'blocks are in use in an empty heap');
  }
}
