import type { Ref } from '../base/ref.js';
import { hasType } from './checks.js';
import type { Store } from './store.js';

/** What `heap.shapeOf` returns: a shape, or `heap.arrays`, `numbers`, `bytes` and so on. */
export abstract class ObjectType {
  /** @internal */
  readonly id: number;
  /** @internal */
  protected readonly store: Store;

  /** @internal */
  constructor(
    store: Store,
    readonly name: string,
  ) {
    this.store = store;
    this.id = store.addType(this);
  }

  /** Whether `ref` names such an object. False for NULL and for a freed ref. */
  is(ref: Ref): boolean {
    if (hasType(this.store, ref, this.id)) return true;
    this.store.checkOpen();
    return false;
  }

  /** @internal Calls `visit` for each ref slot of an object, whose refs begin at `words[start]`. */
  forEachSlot(_words: Int32Array, _start: number, _visit: SlotVisitor): void {}
}

/** @internal `name` is a field's name or an element's index. */
export type SlotVisitor = (target: number, name: string | number) => void;
