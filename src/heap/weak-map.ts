import { HeapExhaustedError, ReleasedError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import { NULL, type Ref } from '../base/ref.js';
import { checkKey, checkValue } from './checks.js';
import { Handle } from './epochs.js';
import { MortalMap } from './mortal-map.js';
import type { Restorable, Store } from './store.js';

const NO_SLOT = -1;

/**
 * @internal The entries of all weak maps: a key, and its value in the next word. The table is inside
 * the arena, so the marker resolves them in the frozen image. A free slot has the key NULL, and the
 * next free slot for its value.
 */
export class PairTable implements Restorable {
  /** The high-water mark: no word from this index on has ever been used. */
  count = 0;
  readonly words: Int32Array;
  private firstFree = NO_SLOT;

  constructor(readonly store: Store) {
    this.words = store.memory.pairs;
    store.restorables.add(this);
  }

  /** The slot that `take` fills next. */
  get nextSlot(): number {
    if (this.firstFree !== NO_SLOT) return this.firstFree;
    if (this.count < Layout.PairWords) return this.count;
    throw new HeapExhaustedError(
      `A heap's weak maps hold at most ${Layout.PairWords / 2} entries.`,
    );
  }

  /** Fills a slot and files it in `slots`. An exception leaves the slot free. */
  take(key: Ref, value: Ref, slots: MortalMap<number>): void {
    const slot = this.nextSlot;
    slots.set(key, slot);
    if (slot === this.firstFree) this.firstFree = -2 - this.words[slot + 1];
    else this.count += 2;
    this.words[slot + 1] = value;
    this.words[slot] = key;
  }

  /** Shades the old value: a marker that reads the live table would miss it. */
  beforeOverwriting(slot: number): void {
    const { options, cycle } = this.store;
    const isRead = options.barrier ? cycle.marking : cycle.markingInSteps;
    if (isRead && this.words[slot + 1] > NULL) cycle.shade(this.words[slot + 1]);
  }

  /** Frees a slot. Its key leaves `slots` only once nothing else can throw. */
  free(slot: number, slots: MortalMap<number>): void {
    this.beforeOverwriting(slot);
    slots.delete(this.words[slot] as Ref);
    this.words[slot] = NULL;
    this.words[slot + 1] = -2 - this.firstFree;
    this.firstFree = slot;
  }

  save(): () => void {
    const { count, firstFree } = this;
    return () => Object.assign(this, { count, firstFree });
  }
}

/**
 * A table of ephemerons: it keeps each value alive as long as its key is, and no key at all. Keys
 * are compared by identity. An entry whose key is a small integer stays until it is deleted.
 */
export class HeapWeakMap extends Handle {
  private readonly table: PairTable;
  private readonly slots: MortalMap<number>;

  /** @internal */
  constructor(table: PairTable) {
    super(table.store.epochs);
    this.table = table;
    this.slots = new MortalMap(table.store, (slot) => table.free(slot, this.slots));
    table.store.restorables.add(this);
  }

  has(key: Ref): boolean {
    return this.slotOf(key, 'weakMap.has') !== undefined;
  }

  /** Returns `undefined` if the key is absent. NULL is a value like any other. */
  get(key: Ref): Ref | undefined {
    const slot = this.slotOf(key, 'weakMap.get');
    return slot === undefined ? undefined : (this.table.words[slot + 1] as Ref);
  }

  set(key: Ref, value: Ref): this {
    const { table } = this;
    const slot = this.slotOf(key, 'weakMap.set');
    checkKey(table.store, key, 'weakMap.set');
    checkValue(table.store, value, 'weakMap.set');
    if (slot === undefined) {
      table.take(key, value, this.slots);
    } else {
      table.beforeOverwriting(slot);
      table.words[slot + 1] = value;
    }
    return this;
  }

  delete(key: Ref): boolean {
    const slot = this.slotOf(key, 'weakMap.delete');
    if (slot !== undefined) this.table.free(slot, this.slots);
    return slot !== undefined;
  }

  /** @internal */
  save(): () => void {
    const saved = [...this.slots.entries()];
    return () => {
      this.slots.clear();
      for (const [key, slot] of saved) this.slots.set(key, slot);
    };
  }

  /** @internal */
  protected free(): void {
    const { table, slots } = this;
    if (table.store.closed) return;
    for (const [, slot] of slots.entries()) table.free(slot, slots);
    slots.clear();
    table.store.restorables.delete(this);
  }

  private slotOf(key: Ref, use: string): number | undefined {
    const { store } = this.table;
    store.checkOpen();
    if (!this.isHeld) throw new ReleasedError('weak map');
    checkValue(store, key, use);
    return this.slots.get(key);
  }
}
