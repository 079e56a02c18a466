// Generations by sticky marks: an object that has been marked is old, and stays marked. A minor
// cycle marks only young objects, from the roots and from those that old objects were given. Every
// other cycle is a full one, which marks a snapshot afresh while the program runs.
import { isSmallInt, NULL, type Ref } from '../../base/ref.js';
import { MiB } from '../../base/sizes.js';
import { defineCollector } from './definition.js';

export const generational = defineCollector({
  name: 'generational',
  snapshots: true,
  parameters: { nurseryMiB: { default: 4, min: 1 / 16, unit: 'MiB between minor cycles' } },
  create(heap, { nurseryMiB }) {
    /** The young objects that a root or an old object has been seen to hold. */
    const remembered = new Set<Ref>();
    const remember = (ref: Ref): void => {
      if (ref !== NULL && !isSmallInt(ref) && !heap.isMarked(ref)) remembered.add(ref);
    };
    const traceRemembered = (budgetMs: number): boolean => {
      const isDone = heap.trace(remembered, budgetMs);
      remembered.clear();
      return isDone;
    };
    return {
      nurseryBytes: nurseryMiB * MiB,
      begin({ trigger }) {
        heap.keepMarks();
        if (trigger === 'nursery') return;
        remembered.clear();
        heap.markSnapshot();
      },
      // A minor mark can take several steps, since the barrier also catches a store into an object
      // that the mark has passed (Dijkstra's incremental update). Roots have no barrier, so the
      // step that completes the mark must have read them.
      step(budgetMs) {
        if (!traceRemembered(budgetMs)) return false;
        heap.forEachRoot(remember);
        return traceRemembered(budgetMs);
      },
      onStore(holder, _oldRef, newRef) {
        if (heap.isMarked(holder)) remember(newRef);
      },
    };
  },
});
