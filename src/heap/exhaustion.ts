import { HeapExhaustedError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import { formatSize } from '../base/sizes.js';
import type { Pool } from './pool.js';
import type { Store } from './store.js';

/** A full heap always has a little garbage and a few holes. More than this share is a cause. */
const NOTABLE_SHARE = 1 / 8;

function causeAndCure(store: Store, pool: Pool, blocks: number): string {
  const { usedBytes, usedBlocks, limitBlocks, hooks } = store;
  if (usedBlocks + blocks <= limitBlocks) {
    const capacity = formatSize(pool.space.blockCount * Layout.BlockBytes);
    return pool.space.freeBlocks < blocks
      ? `Such objects can take ${capacity} in all, whatever the limit. Drop some roots and collect.`
      : `The cause is fragmentation: the space for such objects spans ${capacity}, but survivors ` +
          'leave no free run of that length. Allocate large objects early, or in smaller pieces.';
  }
  const { limitBytes } = store.options;
  const notableBytes = NOTABLE_SHARE * limitBytes;
  const holeBytes = usedBlocks * Layout.BlockBytes - usedBytes;
  const youngBytes = usedBytes - (hooks.liveBytes ?? 0);
  const fitsHoles = usedBytes + pool.slotBytes * blocks <= limitBytes;
  if (fitsHoles && holeBytes > Math.max(notableBytes, youngBytes)) {
    return (
      `The cause is fragmentation: ${formatSize(holeBytes)} is free inside those blocks, but ` +
      'nothing moves, and a block with one survivor serves only its own shape or size. ' +
      'Use fewer shapes and sizes, or raise the limit.'
    );
  }
  return youngBytes > notableBytes
    ? 'Some may be garbage. Call safepoint() more often, drop some roots, or raise the limit.'
    : 'Drop some roots and collect, or raise the limit.';
}

export function explainExhaustion(store: Store, pool: Pool, blocks: number): HeapExhaustedError {
  const { liveBytes } = store.hooks;
  const live =
    liveBytes === null
      ? 'no cycle has told yet how much is live'
      : `the last cycle found ${formatSize(liveBytes)} live`;
  return new HeapExhaustedError(
    `The heap has no room for a '${pool.type.name}' of ${formatSize(pool.slotBytes * blocks)}: ` +
      `blocks in use take ${formatSize(store.usedBlocks * Layout.BlockBytes)} of its limit of ` +
      `${formatSize(store.options.limitBytes)}. They hold ${formatSize(store.usedBytes)} of ` +
      `objects, and ${live}. ${causeAndCure(store, pool, blocks)}`,
  );
}
