import { EventEmitter } from 'node:events';
import { messageOf } from './base/errors.js';
import { Layout } from './base/layout.js';
import { NULL, type Ref } from './base/ref.js';
import { WeakList } from './base/weak-list.js';
import type { Collector } from './collect/collectors.js';
import { type CollectedHeap, Phase } from './collect/cycle.js';
import { type HeapOptions, readOptions, type Settings } from './collect/options.js';
import { Scheduler } from './collect/scheduler.js';
import type { Cycle, HeapStats } from './collect/stats.js';
import { RefArrays } from './heap/arrays.js';
import { ByteStrings } from './heap/bytes.js';
import type { HeapCheckpoint, PutBack } from './heap/checkpoint.js';
import { failRef, isObject } from './heap/checks.js';
import { DueCallbacks, HeapFinalizationRegistry } from './heap/finalization.js';
import { HeapOutline } from './heap/image.js';
import { Maps, type RefMaps } from './heap/maps.js';
import { type HeapLayout, HeapMemory } from './heap/memory.js';
import { NumberArrays } from './heap/numbers.js';
import { type Root, RootTable } from './heap/roots.js';
import { type FieldSpec, Shape } from './heap/shape.js';
import type { Space } from './heap/space.js';
import { RootStack } from './heap/stack.js';
import { Store } from './heap/store.js';
import { Strings } from './heap/strings.js';
import type { ObjectType } from './heap/type.js';
import { type Weak, WeakTable } from './heap/weak.js';
import { HeapWeakMap, PairTable } from './heap/weak-map.js';
import { traceFromEnvironment } from './trace/trace.js';

/** A later version may add phases. `sweeping` lasts until the cycle has wholly ended. */
export type HeapPhase = 'idle' | 'preparing' | 'marking' | 'sweeping';

const PHASE_NAMES: Readonly<Record<Phase, HeapPhase>> = {
  [Phase.Idle]: 'idle',
  [Phase.Prepare]: 'preparing',
  [Phase.Capture]: 'preparing',
  [Phase.Mark]: 'marking',
  [Phase.Sweep]: 'sweeping',
  [Phase.Release]: 'sweeping',
};

/** @internal This thread's heaps. The list is weak, so that a forgotten heap can be finalised. */
export const openHeaps = new WeakList<Heap>();

/** A block's share of the three bitmaps, and its entries in the tables indexed by block. */
const TABLE_BYTES_PER_BLOCK = 3 * 4 * Layout.BlockBitmapWords + 21;

const chunksInUse = (space: Space): number =>
  (space.endBlock - space.firstBlock) >> Layout.ChunkShift;

function noteOn({ collector, collectorNote }: Settings, handicap: string): string | null {
  const notes = [collectorNote, handicap && `'${collector}' is slower here, since ${handicap}.`];
  return notes.filter(Boolean).join(' ') || null;
}

function openMemory(options: HeapOptions): [Settings, HeapMemory] {
  const settings = readOptions(options);
  traceFromEnvironment();
  try {
    return [settings, new HeapMemory(settings.descriptor.backend, settings)];
  } catch (thrown) {
    if (options.collector !== undefined) throw thrown;
    // A mirror and the split layout take several times the addresses, which `ulimit -v` may refuse.
    const [modest, memory] = openMemory({ ...options, collector: 'snapshot' });
    const collectorNote = `The default takes more addresses than this. ${messageOf(thrown)}`;
    return [{ ...modest, collectorNote }, memory];
  }
}

/**
 * A garbage-collected heap outside V8's. A ref in a local variable is safe until the next safepoint
 * or `await`; to live longer, its object must be reachable from a root.
 */
export class Heap extends EventEmitter<{ cycle: [cycle: Cycle] }> implements Disposable {
  /** The name of the collector that really runs, never `snapshot`. */
  readonly collector: string;
  /** @internal */
  readonly descriptor: Collector;
  readonly layout: HeapLayout;
  readonly stack: RootStack;
  readonly arrays: RefArrays;
  readonly numbers: NumberArrays;
  readonly bytes: ByteStrings;
  readonly strings: Strings;
  /** @internal */
  readonly store: Store;

  private readonly settings: Settings;
  private readonly collectorNote: string | null;
  private readonly roots: RootTable;
  private readonly weaks: WeakTable;
  private readonly pairs: PairTable;
  private readonly callbacks: DueCallbacks;
  private readonly scheduler: Scheduler;
  #maps: Maps | undefined;

  constructor(options: HeapOptions = {}) {
    super();
    const [settings, memory] = openMemory(options);
    const collector = settings.descriptor;
    const store = new Store(memory, { ...settings, barrier: collector.barrier === true });
    this.settings = settings;
    this.collector = settings.collector;
    this.descriptor = collector;
    this.layout = settings.layout;
    this.collectorNote = noteOn(settings, memory.native.handicap(memory.handle));
    this.store = store;
    this.roots = new RootTable(store);
    this.weaks = new WeakTable(store);
    this.pairs = new PairTable(store);
    this.callbacks = new DueCallbacks(store);
    this.stack = new RootStack(store);

    const collected: CollectedHeap = {
      store,
      collector,
      callbacks: this.callbacks,
      verify: settings.verify,
      usedSizes: () => [
        this.roots.count,
        this.stack.height,
        this.pairs.count,
        ...store.spaces.map(chunksInUse),
      ],
      outline: () => this.outline(),
    };
    try {
      this.scheduler = new Scheduler(collected, settings, (cycle) => this.emit('cycle', cycle));
    } catch (thrown) {
      memory.close(false);
      throw thrown;
    }
    // Arrays take the write barrier from the store, where a defined collector has now put it.
    this.arrays = new RefArrays(store);
    this.bytes = new ByteStrings(store, this.roots);
    this.strings = new Strings(store);
    this.numbers = new NumberArrays(store);
    openHeaps.add(this);
  }

  get phase(): HeapPhase {
    return PHASE_NAMES[this.scheduler.cycle.phase];
  }

  get closed(): boolean {
    return this.store.closed;
  }

  get maps(): RefMaps {
    if (this.#maps === undefined) this.store.checkOpen();
    this.#maps ??= new Maps(this.store, this.arrays, this.strings);
    return this.#maps;
  }

  /** Defines a kind of object, with at most 1024 fields. */
  shape<const Spec extends FieldSpec>(name: string, fields: Spec): Shape<Spec> {
    this.store.checkOpen();
    return new Shape(this.store, name, fields);
  }

  /** Returns the object's shape, or `heap.arrays`, `numbers`, `bytes`, `strings` or `maps`. */
  shapeOf(ref: Ref): ObjectType {
    if (!isObject(this.store, ref)) failRef(this.store, ref, 'heap.shapeOf');
    return this.store.typeOf(ref);
  }

  root(ref: Ref = NULL): Root {
    return this.roots.add(ref);
  }

  weak(ref: Ref): Weak {
    return this.weaks.add(ref);
  }

  weakMap(): HeapWeakMap {
    this.store.checkOpen();
    return new HeapWeakMap(this.pairs);
  }

  /** The callback runs at safepoints, and its time counts as pause. */
  finalizationRegistry<Token>(callback: (token: Token) => void): HeapFinalizationRegistry<Token> {
    this.store.checkOpen();
    return new HeapFinalizationRegistry(this.callbacks, callback);
  }

  /** Lets the collector start or advance a cycle. With nothing to do, it takes nanoseconds. */
  safepoint(): void {
    if (--this.scheduler.countdown < 0) this.scheduler.safepoint();
  }

  /**
   * Resolves once all that was unreachable at the call is freed, and empty memory is given back.
   * An idle heap is captured before this returns, unless it must first copy over 4 MiB to a mirror.
   * After a cycle in flight, another one runs.
   */
  collect(): Promise<Cycle> {
    return this.scheduler.collect();
  }

  /** Frees all that is unreachable, as `collect` does, but in one pause. */
  collectSync(): Cycle {
    return this.scheduler.collectSync();
  }

  stats(): HeapStats {
    const { store, settings } = this;
    const { ledger } = this.scheduler;
    store.checkOpen();
    return {
      collector: this.collector,
      layout: this.layout,
      collectorNote: this.collectorNote,
      cycles: ledger.cycles,
      fallbacks: ledger.fallbacks,
      limitBytes: settings.limitBytes,
      usedBytes: store.usedBytes,
      liveBytes: ledger.liveBytes,
      allocatedBytes: store.allocatedBytes,
      footprintBytes: store.usedBlocks * Layout.BlockBytes,
      collectorBytes:
        store.usedBlocks * TABLE_BYTES_PER_BLOCK + store.labels.bytes + ledger.worklistBytes,
      longestPauseMs: ledger.longestPauseMs,
      totalPauseMs: ledger.totalPauseMs,
      cloneCpuMs: ledger.cloneCpuMs,
      clonePid: store.memory.native.clonePid(store.memory.handle) || null,
    };
  }

  /** This process's resident memory. Unlike RSS, it counts the pages of a `remap` heap once. */
  memoryBytes(): number {
    this.store.checkOpen();
    return this.store.memory.residentBytes();
  }

  /** Ends the cycle in flight, detaches every view and unmaps. Does nothing the second time. */
  close(): void {
    const { store } = this;
    if (store.memory.unmapped) return;
    store.retireRuns();
    store.closed = true;
    this.scheduler.close();
    openHeaps.delete(this);
    // Node may still be reading into a pinned view on another thread.
    store.memory.close(this.bytes.pinCount > 0);
  }

  [Symbol.dispose](): void {
    this.close();
  }

  /** @internal Call this just before the process is cloned, and call its result in the clone. */
  beforeClone(): () => void {
    return this.scheduler.beforeClone();
  }

  /** @internal A heap that is restored in part could free a live object, so a failure closes it. */
  restore(checkpoint: HeapCheckpoint, putBack: PutBack): void {
    const { store } = this;
    store.checkOpen();
    let isWhole = false;
    try {
      this.scheduler.cancelCycle();
      checkpoint.restore(putBack);
      isWhole = true;
    } finally {
      store.closed = !isWhole;
      if (!isWhole) this.close();
    }
  }

  /** @internal What a snapshot must freeze to read this heap as it is now. */
  outline(): HeapOutline {
    this.store.checkOpen();
    return new HeapOutline(this.store, this.roots.count, this.stack.height, this.pairs.count);
  }
}
