import { Layout } from '../base/layout.js';
import { countBits, lowestBit } from './bits.js';
import type { Pool } from './pool.js';
import { ALL_SWEPT, type Store } from './store.js';
import type { WeakTable } from './weak.js';

/** As a ref it is negative, so it names no object. */
const POISON_BYTE = 0xdb;

/**
 * One cycle's sweep. It goes up through the blocks, frees what is neither marked nor spared, and
 * leaves both bitmaps clear for the next cycle. It touches side tables alone, except under stress.
 */
export class Sweeper {
  /** Marked and not spared. */
  liveObjects = 0;
  liveBytes = 0;
  freedObjects = 0;
  freedBytes = 0;
  sweptBlocks = 0;
  /** The next blocks are the rest of a dead large object. */
  private deadBlocks = 0;

  constructor(
    private readonly store: Store,
    private readonly weaks: WeakTable,
  ) {}

  get done(): boolean {
    return this.store.sweepCursor === ALL_SWEPT;
  }

  sweep(blocks: number): void {
    const { store } = this;
    for (let count = 0; count < blocks && !this.done; count++) {
      const block = store.sweepCursor;
      if (block >= store.data.endBlock) {
        store.sweepCursor = ALL_SWEPT;
      } else if (block >= store.objects.endBlock && block < store.data.firstBlock) {
        store.sweepCursor = store.data.firstBlock;
      } else {
        store.sweepCursor = block + 1;
        this.sweptBlocks++;
        this.sweepBlock(block);
      }
    }
  }

  private sweepBlock(block: number): void {
    const { store } = this;
    if (this.deadBlocks > 0) {
      this.deadBlocks--;
      store.freeBlock(block);
    } else if (store.blockPool[block] !== 0) {
      this.sweepObjects(block, store.poolOf(block));
    } else if (store.memory.scan[block] !== 0) {
      // The marker marks each later block of a large array as it goes from one to the next.
      store.memory.marks[block * Layout.BlockBitmapWords] = 0;
    }
  }

  private sweepObjects(block: number, pool: Pool): void {
    const { store } = this;
    const { allocated, marks, spared } = store.memory;
    const first = block * Layout.BlockBitmapWords;
    const end = first + (pool.isLarge ? 1 : Layout.BlockBitmapWords);
    const { stress } = store.options;
    let kept = 0;
    let keptUnmarked = 0;
    let freed = 0;
    for (let word = first; word < end; word++) {
      const objects = allocated[word];
      const sparedObjects = spared[word];
      const survivors = objects & (marks[word] | sparedObjects);
      marks[word] = 0;
      if (sparedObjects !== 0) {
        spared[word] = 0;
        keptUnmarked += countBits(objects & sparedObjects);
      }
      // Whether a word loses objects is unpredictable, and a wrong guess costs more than the count.
      allocated[word] = survivors;
      kept += countBits(survivors);
      freed += countBits(objects ^ survivors);
      if (stress) this.poison(word, objects ^ survivors);
    }

    const objectBytes = pool.slotBytes * store.runBlocks[block];
    this.liveObjects += kept - keptUnmarked;
    this.liveBytes += (kept - keptUnmarked) * objectBytes;
    this.freedObjects += freed;
    this.freedBytes += freed * objectBytes;
    store.freedBytes += freed * objectBytes;
    if (freed > 0) this.reportFreed(block);
    this.offerForReuse(block, pool, kept, freed);
  }

  private reportFreed(block: number): void {
    const { freeWatchers } = this.store;
    this.weaks.clearFreed(block);
    if (freeWatchers.size > 0) for (const watch of freeWatchers) watch(block);
  }

  private offerForReuse(block: number, pool: Pool, kept: number, freed: number): void {
    const { store } = this;
    pool.list.remove(block);
    // While there is room, stress sets fresh corpses aside, so that a stale ref still finds one.
    const delaying = store.options.stress && store.usedBlocks < store.limitBlocks / 4;
    if (delaying && (freed > 0 || pool.block === block)) return;
    if (pool.block === block) pool.dropBlock();
    if (kept === 0) {
      this.deadBlocks = store.runBlocks[block] - 1;
      store.freeBlock(block);
    } else if (kept < pool.slotsPerBlock) {
      pool.list.append(block, (pool.slotsPerBlock - kept) * pool.granules);
    }
  }

  private poison(word: number, freed: number): void {
    for (let rest = freed; rest !== 0; rest &= rest - 1) {
      const ref = word * 32 + lowestBit(rest);
      this.store.fill(ref, this.store.sizeOf(ref) / Layout.GranuleBytes, POISON_BYTE);
    }
  }
}
