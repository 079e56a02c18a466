import { ReleasedError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import { NULL, type Ref } from '../base/ref.js';
import { hasBit } from './bits.js';
import { failRef, isObject } from './checks.js';
import type { Store } from './store.js';

/** Shared by all weak refs to one object. */
interface Cell {
  ref: Ref;
  holders: number;
}

/** @internal Cells are filed by block, so that the sweeper clears them a block at a time. */
export class WeakTable {
  private readonly cellsByBlock = new Map<number, Map<Ref, Cell>>();

  constructor(private readonly store: Store) {}

  add(ref: Ref): Weak {
    this.store.checkOpen();
    if (ref === NULL) return new Weak(this, { ref, holders: 1 });
    if (!isObject(this.store, ref)) failRef(this.store, ref, 'heap.weak');
    const block = ref >>> Layout.BlockShift;
    const cells = this.cellsByBlock.get(block) ?? new Map<Ref, Cell>();
    const cell = cells.get(ref) ?? { ref, holders: 0 };
    this.cellsByBlock.set(block, cells.set(ref, cell));
    cell.holders++;
    return new Weak(this, cell);
  }

  deref({ ref }: Cell): Ref {
    const { store } = this;
    store.checkOpen();
    if (ref === NULL || ref >>> Layout.BlockShift < store.sweepCursor) return ref;
    // The frozen image may have no path to it, and the mutator is about to make one.
    if (store.cycle.marking) store.cycle.shade(ref);
    return this.survives(ref) ? ref : NULL;
  }

  letGo(cell: Cell): void {
    if (cell.holders === 1 && cell.ref !== NULL) this.clear(cell);
    cell.holders--;
  }

  /** Before the block is swept, so that no cell ever names a free slot. */
  clearCondemned(block: number): void {
    if (this.cellsByBlock.size === 0) return;
    for (const cell of this.cellsByBlock.get(block)?.values() ?? []) {
      if (!this.survives(cell.ref)) this.clear(cell);
    }
  }

  private survives(ref: Ref): boolean {
    const { marks, spared } = this.store.memory;
    return hasBit(marks, ref) || hasBit(spared, ref);
  }

  private clear(cell: Cell): void {
    const block = cell.ref >>> Layout.BlockShift;
    const cells = this.cellsByBlock.get(block);
    cells?.delete(cell.ref);
    if (cells?.size === 0) this.cellsByBlock.delete(block);
    cell.ref = NULL;
  }
}

/** Names an object without keeping it alive. */
export class Weak implements Disposable {
  private readonly table: WeakTable;
  private cell: Cell | null;

  /** @internal */
  constructor(table: WeakTable, cell: Cell) {
    this.table = table;
    this.cell = cell;
  }

  /** The object, or NULL once it is collected. What it hands out survives the cycle in flight. */
  deref(): Ref {
    if (this.cell === null) throw new ReleasedError('weak ref');
    return this.table.deref(this.cell);
  }

  /** Does nothing the second time. */
  release(): void {
    if (this.cell !== null) this.table.letGo(this.cell);
    this.cell = null;
  }

  [Symbol.dispose](): void {
    this.release();
  }
}
