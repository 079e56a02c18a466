import { HeapExhaustedError, ReleasedError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import type { Ref } from '../base/ref.js';
import { checkValue } from './checks.js';
import { Handle } from './epochs.js';
import { type RefWriter, refWriter } from './ref-writer.js';
import type { Restorable, Store } from './store.js';

const NO_SLOT = -1;

/**
 * @internal The table is inside the arena, so a capture freezes it with no work for each root.
 * Free slots form a list of negative numbers, which the marker drops as it does any garbage.
 */
export class RootTable implements Restorable {
  /** The high-water mark: no slot from this index on has ever been used. */
  count = 0;
  readonly slots: Int32Array;
  private readonly write: RefWriter;
  private firstFree = NO_SLOT;

  constructor(readonly store: Store) {
    this.slots = store.memory.rootTable;
    this.write = refWriter(store, this.slots);
    store.restorables.add(this);
  }

  add(ref: Ref): Root {
    this.check(ref, 'heap.root');
    const reused = this.firstFree !== NO_SLOT;
    const slot = reused ? this.firstFree : this.count;
    if (slot === Layout.RootSlots)
      throw new HeapExhaustedError(`A heap holds at most ${Layout.RootSlots} roots and pins.`);
    // The handle is made first, or an exception could leave a slot that nobody can release.
    const root = new Root(this, slot);
    if (reused) this.firstFree = -2 - this.slots[slot];
    else this.count++;
    this.slots[slot] = ref;
    return root;
  }

  set(slot: number, ref: Ref): void {
    this.check(ref, 'root.ref');
    this.write(slot, ref);
  }

  remove(slot: number): void {
    if (this.store.closed) return;
    this.write(slot, -2 - this.firstFree);
    this.firstFree = slot;
  }

  save(): () => void {
    const { count, firstFree } = this;
    return () => Object.assign(this, { count, firstFree });
  }

  private check(ref: Ref, use: string): void {
    this.store.checkOpen();
    if (this.store.options.checked) checkValue(this.store, ref, use);
  }
}

/** Keeps one object alive until it is released. */
export class Root extends Handle {
  private readonly table: RootTable;
  private readonly slot: number;

  /** @internal */
  constructor(table: RootTable, slot: number) {
    super(table.store.epochs);
    this.table = table;
    this.slot = slot;
  }

  /** What the root holds, which may be NULL. */
  get ref(): Ref {
    if (!this.isHeld) this.fail();
    return (this.table.slots[this.slot] ?? this.fail()) as Ref;
  }

  set ref(ref: Ref) {
    if (!this.isHeld) this.fail();
    this.table.set(this.slot, ref);
  }

  /** @internal */
  protected free(): void {
    this.table.remove(this.slot);
  }

  private fail(): never {
    this.table.store.checkOpen();
    throw new ReleasedError('root');
  }
}
