import { Layout } from '../base/layout.js';
import type { Ref } from '../base/ref.js';
import type { Store } from './store.js';

/**
 * A map that keeps no key alive, and drops each just before its object is swept, so that it never
 * names a free slot. Keys are filed by block: the sweeper does a block's worth at a time.
 */
export class MortalMap<Value> {
  private readonly byBlock = new Map<number, Map<Ref, Value>>();

  /** After an exception, `onDeath` is called again unless it has deleted its key. */
  constructor(
    private readonly store: Store,
    private readonly onDeath: (value: Value) => void,
  ) {}

  get(key: Ref): Value | undefined {
    return this.byBlock.get(key >>> Layout.BlockShift)?.get(key);
  }

  set(key: Ref, value: Value): void {
    const block = key >>> Layout.BlockShift;
    let values = this.byBlock.get(block);
    if (values === undefined) {
      const { mortalMaps } = this.store;
      mortalMaps.set(block, (mortalMaps.get(block) ?? new Set()).add(this));
      values = new Map();
      this.byBlock.set(block, values);
    }
    values.set(key, value);
  }

  /** If a block's last key is deleted, the block's table stays until its next sweep. */
  delete(key: Ref): void {
    this.byBlock.get(key >>> Layout.BlockShift)?.delete(key);
  }

  clear(): void {
    for (const block of this.byBlock.keys()) this.leave(block);
  }

  *entries(): IterableIterator<[Ref, Value]> {
    for (const values of this.byBlock.values()) yield* values;
  }

  dropCondemned(block: number): void {
    const values = this.byBlock.get(block) ?? new Map<Ref, Value>();
    for (const [key, value] of values) {
      if (this.store.survives(key)) continue;
      this.onDeath(value);
      values.delete(key);
    }
    if (values.size === 0) this.leave(block);
  }

  private leave(block: number): void {
    const { mortalMaps } = this.store;
    this.byBlock.delete(block);
    const maps = mortalMaps.get(block);
    if (maps?.delete(this) && maps.size === 0) mortalMaps.delete(block);
  }
}
