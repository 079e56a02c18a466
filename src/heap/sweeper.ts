import { Layout } from '../base/layout.js';
import { countBits, lowestBit } from './bits.js';
import type { Pool } from './pool.js';
import { NO_BLOCK, type Space } from './space.js';
import { ALL_SWEPT, type Store } from './store.js';

/** Stress fills freed objects with this byte. A ref made of it is negative and names nothing. */
const POISON_BYTE = 0xdb;

/**
 * One cycle's sweep. It goes up through the blocks, frees what is neither marked nor spared, and
 * leaves both bitmaps clear for the next cycle. It touches side tables alone, except under stress.
 *
 * A block's bits are cleared only once the cursor has passed it. Until then it can be swept again,
 * so an exception at any point loses nothing.
 */
export class Sweeper {
  /** The live counts cover objects that are marked and not spared. */
  liveObjects = 0;
  liveBytes = 0;
  freedObjects = 0;
  freedBytes = 0;
  sweptBlocks = 0;
  done = false;
  private spaceIndex = 0;
  /** How many of the next blocks are the rest of a dead large object. */
  private deadBlocks = 0;
  /** The block that the cursor has passed, if its bits are still to be cleared. */
  private uncleared = NO_BLOCK;

  constructor(protected readonly store: Store) {}

  sweep(blocks: number): void {
    const { store } = this;
    for (let count = 0; count < blocks && !this.done; count++) {
      if (this.uncleared !== NO_BLOCK) this.clearBits();
      const block = store.sweepCursor;
      const space = store.spaces[this.spaceIndex];
      if (block < space.endBlock) {
        this.sweepBlock(space, block);
        store.sweepCursor = block + 1;
        this.sweptBlocks++;
      } else {
        store.sweepCursor = store.spaces[++this.spaceIndex]?.firstBlock ?? ALL_SWEPT;
        this.done = store.sweepCursor === ALL_SWEPT;
      }
    }
  }

  private sweepBlock(space: Space, block: number): void {
    const { store } = this;
    if (this.deadBlocks > 0) {
      store.freeBlock(space, block);
      this.deadBlocks--;
    } else if (store.blockPool[block] !== 0) {
      this.sweepObjects(block, store.poolOf(block));
    } else if (store.memory.scan[block] !== 0) {
      // The marker marks each later block of a large array as it goes from one to the next.
      store.memory.marks[block * Layout.BlockBitmapWords] = 0;
    }
  }

  protected sweepObjects(block: number, pool: Pool): void {
    const { store } = this;
    const { allocated, marks, spared } = store.memory;
    const first = block * Layout.BlockBitmapWords;
    const end = first + (pool.isLarge ? 1 : Layout.BlockBitmapWords);
    const objectBytes = pool.slotBytes * store.runBlocks[block];
    this.finalizeCondemned(block, first, end);
    let kept = 0;
    let keptUnmarked = 0;
    let freed = 0;
    try {
      for (let word = first; word < end; word++) {
        const objects = allocated[word];
        const sparedObjects = objects & spared[word];
        const survivors = (objects & marks[word]) | sparedObjects;
        if (sparedObjects !== 0) keptUnmarked += countBits(sparedObjects);
        // Whether a word loses objects is unpredictable, and a wrong guess costs more than the count.
        kept += countBits(survivors);
        freed += countBits(objects ^ survivors);
        allocated[word] = survivors;
      }
    } finally {
      this.freedObjects += freed;
      this.freedBytes += freed * objectBytes;
      store.freedBytes += freed * objectBytes;
    }
    this.offerForReuse(block, pool, kept, freed);
    this.liveObjects += kept - keptUnmarked;
    this.liveBytes += (kept - keptUnmarked) * objectBytes;
    this.uncleared = block;
  }

  /** Clears weak refs to a block's condemned objects, and does all else that precedes freeing. */
  private finalizeCondemned(block: number, firstWord: number, endWord: number): void {
    const { mortalMaps, sweepWatchers, options } = this.store;
    if (mortalMaps.size > 0)
      for (const map of mortalMaps.get(block) ?? []) map.dropCondemned(block);
    if (sweepWatchers.size > 0) for (const watch of sweepWatchers) watch(block);
    if (options.stress) for (let word = firstWord; word < endWord; word++) this.poison(word);
  }

  private offerForReuse(block: number, pool: Pool, kept: number, freed: number): void {
    const { store } = this;
    pool.list.remove(block);
    // While there is room, stress delays reuse, so that a stale ref still names a freed object.
    const delaying = store.options.stress && store.usedBlocks < store.limitBlocks / 4;
    if (delaying && (freed > 0 || pool.block === block)) return;
    if (pool.block === block) pool.dropBlock();
    if (kept === 0) {
      store.freeBlock(pool.space, block);
      this.deadBlocks = store.runBlocks[block] - 1;
    } else if (kept < pool.slotsPerBlock) {
      pool.list.append(block, (pool.slotsPerBlock - kept) * pool.granules);
    }
  }

  private clearBits(): void {
    const { spared } = this.store.memory;
    const first = this.uncleared * Layout.BlockBitmapWords;
    this.resetMarks(first);
    spared.fill(0, first, first + Layout.BlockBitmapWords);
    this.uncleared = NO_BLOCK;
  }

  /** Readies one block's marks for the next cycle. */
  protected resetMarks(firstWord: number): void {
    this.store.memory.marks.fill(0, firstWord, firstWord + Layout.BlockBitmapWords);
  }

  private poison(word: number): void {
    const { store } = this;
    const { allocated, marks, spared } = store.memory;
    for (let rest = allocated[word] & ~(marks[word] | spared[word]); rest !== 0; rest &= rest - 1) {
      const ref = word * 32 + lowestBit(rest);
      store
        .poolOf(ref >>> Layout.BlockShift)
        .fill(ref, store.sizeOf(ref) / Layout.GranuleBytes, POISON_BYTE);
    }
  }
}
