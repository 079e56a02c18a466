import { ReleasedError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import { NULL, type Ref } from '../base/ref.js';
import { checkValue } from './checks.js';
import { Handle } from './epochs.js';
import { MortalMap } from './mortal-map.js';
import type { Restorable, Store } from './store.js';

/** The state that all weak refs to one object share. */
interface Cell {
  ref: Ref;
  holders: number;
}

/** @internal */
export class WeakTable implements Restorable {
  private readonly cells: MortalMap<Cell>;

  constructor(readonly store: Store) {
    this.cells = new MortalMap(store, (cell) => {
      cell.ref = NULL;
    });
    store.restorables.add(this);
  }

  add(ref: Ref): Weak {
    this.store.checkOpen();
    checkValue(this.store, ref, 'heap.weak');
    const cell = this.cells.get(ref) ?? { ref, holders: 0 };
    const weak = new Weak(this, cell);
    // NULL and small integers never die.
    if (ref > NULL) this.cells.set(ref, cell);
    cell.holders++;
    return weak;
  }

  deref({ ref }: Cell): Ref {
    const { store } = this;
    store.checkOpen();
    if (ref <= NULL || ref >>> Layout.BlockShift < store.sweepCursor) return ref;
    // The frozen image may have no path to the object, and the mutator is about to make one.
    if (store.cycle.marking) store.cycle.shade(ref);
    return store.survives(ref) ? ref : NULL;
  }

  free(cell: Cell): void {
    if (cell.holders === 1 && cell.ref > NULL) {
      this.cells.delete(cell.ref);
      cell.ref = NULL;
    }
    cell.holders--;
  }

  save(): () => void {
    const { cells, store } = this;
    // What a condemned object leads to may be freed already.
    const saved = Array.from(cells.entries(), ([ref, cell]) => ({
      cell,
      ref: store.cycle.marking ? ref : this.deref(cell),
      holders: cell.holders,
    }));
    return () => {
      // A cell that was cleared by then may have come back with another snapshot.
      for (const [, cell] of cells.entries()) cell.ref = NULL;
      cells.clear();
      for (const { cell, ...state } of saved) {
        Object.assign(cell, state);
        if (cell.ref !== NULL) cells.set(cell.ref, cell);
      }
    };
  }
}

/** Names an object without keeping it alive. */
export class Weak extends Handle {
  private readonly table: WeakTable;
  private readonly cell: Cell;

  /** @internal */
  constructor(table: WeakTable, cell: Cell) {
    super(table.store.epochs);
    this.table = table;
    this.cell = cell;
  }

  /** The object, or NULL once it is collected. What it hands out survives the cycle in flight. */
  deref(): Ref {
    if (!this.isHeld) throw new ReleasedError('weak ref');
    return this.table.deref(this.cell);
  }

  /** @internal */
  protected free(): void {
    this.table.free(this.cell);
  }
}
