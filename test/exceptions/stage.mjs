// A small heap with its model, on which a scene is played. Any step of the scene may throw.
import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Heap } from 'forkmark';
import { createRandom } from '../../dist/base/random.js';
import { twoStepped } from '../model/defined.mjs';
import { Model } from '../model/model.mjs';
import { ArrayNode, BytesNode, defineShape, RecordNode, StringNode } from '../model/nodes.mjs';
import { defined, disarmFaults } from '../support/heaps.mjs';
import { isStrike, striker } from './striker.mjs';

const HUNG_AFTER_MS = 30_000;
const NEVER_WOKEN = new Int32Array(new SharedArrayBuffer(4));

export class Stage {
  random = createRandom(1);
  cycles = [];
  clonePids = new Set();
  promises = new Set();
  failure = null;

  constructor(options) {
    const collector = defined.includes(options.collector)
      ? twoStepped(options.collector)
      : options.collector;
    const heap = new Heap({ limit: '2MiB', auto: false, ...options, collector });
    Object.assign(this, { options, heap });
    heap.on('cycle', ({ number }) => this.cycles.push(number));
    this.pair = defineShape(heap, 'Pair', ['ref', 'f64', 'ref', 'i32']);
    this.kinds = [
      () => new RecordNode(this.pair),
      () => new ArrayNode(heap, 5),
      () => new ArrayNode(heap, 9000),
      () => new BytesNode(heap, 50, 0),
      () => new BytesNode(heap, 40_000, 7),
      () => new StringNode(heap, 'text'),
    ];
  }

  /** A play leaves the heap empty, and the next one may use it: opening one takes far longer. */
  reset() {
    this.cycles = [];
    this.clonePids.clear();
    this.model = new Model(this.heap);
    this.shelf = new ArrayNode(this.heap, 200);
    this.model.addRoot(this.shelf);
  }

  /** One call of the heap. If it throws it must have changed nothing, and must then succeed. */
  step(call) {
    if (this.#strikeable(call)) return this.result;
    if (!this.closing) this.#meddle();
    return call();
  }

  #strikeable(call) {
    const { heap } = this;
    const [{ phase }, { strike }] = [heap, striker];
    striker.phase = phase;
    striker.calledByProgram = true;
    try {
      this.result = call();
      return true;
    } catch (thrown) {
      if (isStrike(thrown)) return false;
      throw thrown;
    } finally {
      striker.endStep();
      if (!heap.closed && (heap.phase !== phase || striker.strike !== strike))
        this.clonePids.add(heap.stats().clonePid);
    }
  }

  /** Uses the heap as the exception left it, before a safepoint can mend anything. */
  #meddle() {
    this.model.audit();
    // Sometimes the very next call is the one that failed.
    if (striker.strike.when === 'hit 2') return;
    for (const entry of this.model.weaks.slice(-2)) this.keep(this.model.deref(entry));
    this.steal();
    try {
      for (const make of this.kinds) this.keep(this.make(make));
    } catch (thrown) {
      if (thrown.code !== 'ERR_HEAP_EXHAUSTED') throw thrown;
    }
    this.model.audit();
  }

  make(kind = this.kinds[0]) {
    const node = this.model.hold(this.step(kind));
    node.check();
    node.scribble(this.random);
    return node;
  }

  /** A shape that comes too late for blocks of its own. */
  rareKind() {
    for (let i = 0; this.rare === undefined || i % 17 > 0; i++)
      this.rare = this.step(() => defineShape(this.heap, 'Rare', ['ref', 'i32']));
    return () => new RecordNode(this.rare);
  }

  keep(node) {
    if (node) this.step(() => this.shelf.link(this.shelf.edges.size, node));
    return node;
  }

  /** Two objects, the second reachable only through the first, which is returned. */
  chain() {
    const [parent, child] = [this.make(), this.make()];
    this.step(() => parent.link(0, child));
    return parent;
  }

  /** Moves the only ref to an old object into a new root, which no marker in flight will read. */
  steal() {
    const parent = [...this.shelf.edges.values()].find(({ edges }) => edges.size > 0);
    const child = parent?.edges.get(0);
    if (child === undefined) return;
    this.model.hold(child);
    this.step(() => parent.link(0, undefined));
    this.step(() => this.model.addRoot(child));
  }

  safepoint() {
    this.step(() => this.model.safepoint());
  }

  safepointsWhile(...phases) {
    while (phases.includes(this.heap.phase)) {
      this.safepoint();
      // Leaves the core to the marker.
      Atomics.wait(NEVER_WOKEN, 0, 0, 0.1);
    }
  }

  collectSync() {
    this.step(() => {
      this.model.locals = [];
      this.heap.collectSync();
    });
  }

  /** The promise may be rejected, but it must settle. */
  collect() {
    const promise = this.step(() => this.model.collect())
      .catch((thrown) => {
        const excused = isStrike(thrown) || (this.closing && thrown.code === 'ERR_HEAP_CLOSED');
        if (!excused) this.failure ??= thrown;
      })
      .finally(() => this.promises.delete(promise));
    this.promises.add(promise);
  }

  /** Leaves the heap to the event loop. */
  async turnsUntil(done, what) {
    this.model.locals = [];
    for (const deadlineMs = Date.now() + HUNG_AFTER_MS; !done(); ) {
      assert.ok(Date.now() < deadlineMs, `${what} hangs while '${this.heap.phase}'`);
      striker.phase = this.heap.phase;
      striker.calledByProgram = false;
      await nextTurn();
      striker.endStep();
    }
  }

  async settled() {
    await Promise.resolve();
    await this.turnsUntil(() => this.promises.size === 0, 'collect()');
    if (this.failure !== null) throw this.failure;
  }

  close() {
    this.closing = true;
    this.step(() => this.heap.close());
  }

  /** What must hold after any scene, wherever it was struck. */
  async checkEnding() {
    await this.settled();
    disarmFaults();
    if (!this.closing) {
      this.model.audit();
      this.model.collectAndAudit();
      this.model.drain(this.options);
      assert.equal(this.heap.phase, 'idle');
      assert.equal(this.heap.stats().clonePid, null, 'a clone is left');
    }
    assert.deepEqual(this.cycles, [...new Set(this.cycles)], 'a cycle was announced twice');
    for (const pid of this.clonePids)
      if (pid !== null) assert.throws(() => process.kill(pid, 0), /ESRCH/, 'a clone is left');
  }
}
