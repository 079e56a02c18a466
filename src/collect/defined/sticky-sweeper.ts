import { Layout } from '../../base/layout.js';
import type { Pool } from '../../heap/pool.js';
import type { Store } from '../../heap/store.js';
import { Sweeper } from '../../heap/sweeper.js';

/** Passing over this many blocks takes about as long as sweeping one. */
const SKIPS_PER_BLOCK = 32;

/**
 * A sweep that leaves the marks of survivors set, and passes over each block whose objects were all
 * marked at its last sweep. So a minor cycle sweeps only the blocks that have been allocated in.
 */
export class StickySweeper extends Sweeper {
  private unskippedBlocks = 0;

  /** `oldObjects` counts the marked objects of each block. It lasts as long as the marks do. */
  constructor(
    store: Store,
    private readonly oldObjects: Uint16Array,
  ) {
    super(store);
  }

  override sweep(blocks: number): void {
    const end = this.unskippedBlocks + blocks;
    for (let left = blocks * SKIPS_PER_BLOCK; left > 0 && this.unskippedBlocks < end; left--)
      super.sweep(1);
  }

  protected override sweepObjects(block: number, pool: Pool): void {
    const { store, oldObjects, liveObjects } = this;
    const old = oldObjects[block];
    // A pool takes a block off its list to allocate in it. So if the list still offers every slot
    // that is not old, the block has no young object.
    if (store.links.freeGranules[block] === (pool.slotsPerBlock - old) * pool.granules) {
      this.liveObjects += old;
      this.liveBytes += old * pool.slotBytes * store.runBlocks[block];
      return;
    }
    super.sweepObjects(block, pool);
    oldObjects[block] = this.liveObjects - liveObjects;
    this.unskippedBlocks++;
  }

  protected override resetMarks(firstWord: number): void {
    const { allocated, marks } = this.store.memory;
    const end = firstWord + Layout.BlockBitmapWords;
    for (let word = firstWord; word < end; word++) marks[word] &= allocated[word];
  }
}
