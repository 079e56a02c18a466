import { Layout } from '../../base/layout.js';
import type { Store } from '../../heap/store.js';
import type { TrialHeap } from './trial-heap.js';

/** The rest of the limit is the heap's reserve, which is hardly ever touched. */
const USED_SHARE_OF_LIMIT = 31 / 32;

function claimedBySpace(store: Store): number[] {
  return store.spaces.map((space) =>
    store.pools.reduce((sum, pool) => sum + (pool.space === space ? pool.claimedBytes : 0), 0),
  );
}

/**
 * Call before a warm-up. The function it returns faults in the heap, shared between the spaces as
 * the warm-up's allocation was. A page's first touch happens once, under any collector, and on a
 * virtual machine it can outweigh everything that a short trial is to measure.
 *
 * Whatever is faulted in counts as peak memory. So it stops where a cycle would stop the heap,
 * plus `spareBytes`, or at `mostBytes`, which is all that the run will allocate.
 */
export function planPrefault(heap: TrialHeap): (mostBytes: number, spareBytes: number) => void {
  const { store } = heap;
  const before = claimedBySpace(store);
  return (mostBytes, spareBytes) => {
    const claimed = claimedBySpace(store).map((bytes, i) => Math.max(0, bytes - before[i]));
    const totalBytes = claimed.reduce((sum, bytes) => sum + bytes);
    if (totalBytes === 0) return;
    const { expectedPeakBytes, nurseryBytes } = heap.policy;
    const peakBytes = Math.min(
      expectedPeakBytes + spareBytes,
      store.usedBytes + Math.min(mostBytes, nurseryBytes),
    );
    const mostBlocks = store.limitBlocks * USED_SHARE_OF_LIMIT;
    const freeBlocks = Math.min(peakBytes / Layout.BlockBytes, mostBlocks) - store.usedBlocks;
    for (const [i, space] of store.spaces.entries())
      space.prepareMore((freeBlocks * claimed[i]) / totalBytes);
    const { native, handle } = store.memory;
    native.awaitPager(handle);
  };
}
