import type { Store } from './store.js';

export type RefWriter = (index: number, ref: number) => void;

/**
 * Every store of a ref goes through one of these. The choice is made once, so that only the
 * `barrier` collector pays for its snapshot-at-the-beginning write barrier.
 */
export function refWriter(store: Store, slots: Int32Array): RefWriter {
  if (!store.options.barrier) {
    return (index, ref) => {
      slots[index] = ref;
    };
  }
  return (index, ref) => {
    if (store.cycle.marking && slots[index] > 0) store.cycle.overwritten(slots[index]);
    slots[index] = ref;
  };
}

export type ObjectWriter = (index: number, ref: number, holder: number) => void;

/** Returns the writer for the slots of objects. Unlike roots, they pass a defined barrier. */
export function objectWriter(store: Store, slots: Int32Array): ObjectWriter {
  const { onStore } = store;
  if (onStore === null) return refWriter(store, slots);
  return (index, ref, holder) => {
    onStore(holder, slots[index], ref);
    slots[index] = ref;
  };
}
