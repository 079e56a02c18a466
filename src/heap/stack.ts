import { describe } from '../base/describe.js';
import { HeapExhaustedError, OutOfRangeError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import type { Ref } from '../base/ref.js';
import { checkIndex, checkValue } from './checks.js';
import { type RefWriter, refWriter } from './ref-writer.js';
import type { Store } from './store.js';

/** Roots for an interpreter's frames. Nothing here allocates. Index 0 is the bottom. */
export class RootStack {
  private readonly store: Store;
  private readonly slots: Int32Array;
  private readonly write: RefWriter;
  private top = 0;

  /** @internal */
  constructor(store: Store) {
    this.store = store;
    this.slots = store.memory.rootStack;
    this.write = refWriter(store, this.slots);
    store.restorables.add(this);
  }

  get height(): number {
    return this.top;
  }

  /** Returns the new slot's index. */
  push(ref: Ref): number {
    if (this.top >= this.slots.length) this.overflow();
    if (this.store.options.checked) checkValue(this.store, ref, 'stack.push');
    this.slots[this.top] = ref;
    return this.top++;
  }

  pop(): Ref {
    this.store.checkOpen();
    if (this.top === 0) throw new OutOfRangeError('stack.pop found the stack empty.');
    const ref = this.slots[this.top - 1] as Ref;
    this.truncate(this.top - 1);
    return ref;
  }

  get(index: number): Ref {
    this.store.checkOpen();
    checkIndex(index, this.top, 'stack.get');
    return this.slots[index] as Ref;
  }

  set(index: number, ref: Ref): void {
    this.store.checkOpen();
    checkIndex(index, this.top, 'stack.set');
    if (this.store.options.checked) checkValue(this.store, ref, 'stack.set');
    this.write(index, ref);
  }

  /** Drops every slot from `height` up. */
  truncate(height: number): void {
    this.store.checkOpen();
    if (typeof height !== 'number' || height >>> 0 !== height || height > this.top) {
      throw new OutOfRangeError(
        `stack.truncate needs a height from 0 to ${this.top}, not ${describe(height)}.`,
      );
    }
    // The barrier's marker may not have read these slots yet, and `push` has no barrier.
    const { options, cycle } = this.store;
    if (options.barrier && cycle.marking) {
      for (let index = height; index < this.top; index++) this.write(index, this.slots[index]);
    }
    this.top = height;
  }

  /** @internal */
  save(): () => void {
    const { top } = this;
    return () => Object.assign(this, { top });
  }

  private overflow(): never {
    this.store.checkOpen();
    throw new HeapExhaustedError(`The root stack holds at most ${Layout.RootSlots} refs.`);
  }
}
