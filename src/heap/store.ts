import { HeapClosedError, HeapExhaustedError, InvalidArgumentError } from '../base/errors.js';
import { Layout, Scan } from '../base/layout.js';
import { WIDE_ZERO } from '../base/numbers.js';
import { hasBit } from './bits.js';
import { BlockLinks } from './block-list.js';
import { Epochs } from './epochs.js';
import { explainExhaustion } from './exhaustion.js';
import type { HeapMemory } from './memory.js';
import type { Pool } from './pool.js';
import { Labels, MIXED } from './rare-shapes.js';
import { NO_BLOCK, Space } from './space.js';
import type { ObjectType } from './type.js';

/** What allocation needs from a collector. None of it captures or runs user code. */
export interface AllocationHooks {
  /** A pool calls this before it takes blocks. It may sweep, or wait for the cycle in flight. */
  makeRoom(pool: Pool, blocks: number): void;
  /** The bytes that the last cycle found live, or null before the first. */
  readonly liveBytes: number | null;
}

/** What weak refs and the write barrier need. */
export interface MarkHooks {
  readonly marking: boolean;
  /** Whether the mark in flight is a defined collector's own, on the live heap and this thread. */
  readonly markingInSteps: boolean;
  /** Makes an object survive the mark in flight, with all that it led to at the capture. */
  shade(ref: number): void;
  /** Shades a ref that a store overwrites. The barrier needs no answer, so this may be batched. */
  overwritten(ref: number): void;
}

/** A part of a heap that has state outside the memory that a snapshot freezes. */
export interface Restorable {
  /** Saves that state, and returns a function that puts it back, any number of times. */
  save(): () => void;
}

export interface StoreOptions {
  readonly limitBytes: number;
  readonly checked: boolean;
  readonly stress: boolean;
  readonly barrier: boolean;
}

/** The value of `sweepCursor` while nothing is condemned or being marked. */
export const ALL_SWEPT = 1 << 29;

const MOST_IDS = 0xffff;

function checkIdsLeft(given: readonly unknown[]): void {
  if (given.length < MOST_IDS) return;
  throw new InvalidArgumentError(`A heap holds at most ${MOST_IDS} shapes and size classes.`);
}

/**
 * The state that the parts of one heap share: its blocks, what each holds, and the cycle's progress.
 *
 *   usedBlocks <= limitBlocks, but for an overdraft
 *   below sweepCursor, a block in use has no marks and no spared bits on its objects
 *   from sweepCursor on, an object survives exactly if it is marked or spared
 */
export class Store {
  readonly limitBlocks: number;
  /** The first object space, which holds the arrays. Inline, it is the only one. */
  readonly objects: Space;
  readonly data: Space;
  /** All spaces, in the order of their refs. */
  readonly spaces: readonly Space[];
  readonly links: BlockLinks;

  // Each block's type id and pool id. Both are 0 in a free block, and in a large object's tail.
  readonly blockType: Uint16Array;
  readonly blockPool: Uint16Array;
  /** How many blocks the run that starts at each block has: 1, but for a large object. */
  readonly runBlocks: Int32Array;
  /** The types, by id. The ids 0 and 1 stand for a free block and for a shared one. */
  readonly types: (ObjectType | undefined)[] = [undefined, undefined];
  labels = new Labels();
  /** The pools that rare shapes share, by the size and placement that those have in common. */
  readonly sharedPools = new Map<string, Pool>();
  shapeCount = 0;
  /** A pool's id is its index plus 1. */
  readonly pools: Pool[] = [];

  /** Functions that are called just before each block is swept, and again after an exception. */
  readonly sweepWatchers = new Set<(block: number) => void>();
  /** For each block, the MortalMaps that have a key in it. */
  readonly mortalMaps = new Map<number, Set<{ dropCondemned(block: number): void }>>();
  readonly epochs = new Epochs();
  restorables = new Set<Restorable>();

  usedBlocks = 0;
  /** The blocks that may be taken beyond the limit until the next cycle starts. */
  overdraftBlocks = 0;
  /** How many of the objects ever allocated were gone after the last restore. */
  undoneObjects = 0;
  /** The bytes handed to pools so far, in runs that they may not have used up yet. */
  claimedBytes = WIDE_ZERO;
  freedBytes = WIDE_ZERO;
  sweepCursor = ALL_SWEPT;
  closed = false;
  /** A defined collector's write barrier. It is set before any accessor is made, or never. */
  onStore: ((holder: number, oldRef: number, newRef: number) => void) | null = null;
  hooks!: AllocationHooks;
  cycle!: MarkHooks;

  constructor(
    readonly memory: HeapMemory,
    readonly options: StoreOptions,
  ) {
    this.limitBlocks = Math.floor(options.limitBytes / Layout.BlockBytes);
    const { objectSpaces, objectChunks, dataChunks, split } = memory;
    const shift = split ? Layout.SplitChunkShift : Layout.ChunkShift;
    const objects = Array.from(
      { length: objectSpaces },
      (_, index) => new Space(memory, index, objectChunks, shift),
    );
    this.objects = objects[0];
    this.data = new Space(memory, objectSpaces, dataChunks, Layout.ChunkShift);
    this.spaces = [...objects, this.data];
    const blockCount = memory.scan.length;
    this.links = new BlockLinks(blockCount);
    this.blockType = new Uint16Array(blockCount);
    this.blockPool = new Uint16Array(blockCount);
    this.runBlocks = new Int32Array(blockCount);
  }

  get allocatedBytes(): number {
    return this.pools.reduce((sum, pool) => sum + pool.allocatedBytes, 0);
  }

  get allocatedObjects(): number {
    return this.pools.reduce((sum, pool) => sum + pool.allocatedObjects, 0);
  }

  get usedBytes(): number {
    return this.allocatedBytes - this.freedBytes;
  }

  checkOpen(): void {
    if (this.closed) throw new HeapClosedError();
  }

  /** Returns the type's id. */
  addType(type: ObjectType): number {
    checkIdsLeft(this.types);
    return this.types.push(type) - 1;
  }

  /** Returns the pool's id. */
  addPool(pool: Pool): number {
    checkIdsLeft(this.pools);
    return this.pools.push(pool);
  }

  /** The pool of a block that holds the start of an object. */
  poolOf(block: number): Pool {
    return this.pools[this.blockPool[block] - 1];
  }

  typeOf(ref: number): ObjectType {
    const id = this.blockType[ref >>> Layout.BlockShift];
    return this.types[id === MIXED ? this.labels.get(ref) : id] as ObjectType;
  }

  /** Whether the sweep will keep an object. Valid from the mark's end until its block is swept. */
  survives(ref: number): boolean {
    return hasBit(this.memory.marks, ref) || hasBit(this.memory.spared, ref);
  }

  sizeOf(ref: number): number {
    const block = ref >>> Layout.BlockShift;
    return this.poolOf(block).slotBytes * this.runBlocks[block];
  }

  /** The first of `blocks` free blocks in a row that fit inside the limit, or NO_BLOCK. */
  findBlocks(pool: Pool, blocks: number): number {
    const fits = this.usedBlocks + blocks <= this.limitBlocks + this.overdraftBlocks;
    return fits ? pool.space.findRun(blocks) : NO_BLOCK;
  }

  /**
   * Gives free blocks to a pool, zeroed if `zero`. The run grows a block at a time, so what an
   * exception leaves is a shorter run with no object in it, which the next sweep frees.
   */
  takeBlocks(pool: Pool, blocks: number, zero: boolean): number {
    const first = this.findBlocks(pool, blocks);
    if (first === NO_BLOCK) throw explainExhaustion(this, pool, blocks);
    if (!pool.space.commit(first, blocks)) {
      throw new HeapExhaustedError('The OS has no more memory for this heap, short of its limit.');
    }
    this.placeBlocks(pool, first, blocks, zero);
    return first;
  }

  /** Gives a pool committed blocks of the caller's choice, as `takeBlocks` does. */
  placeBlocks(pool: Pool, first: number, blocks: number, zero: boolean): void {
    const { marks, scan } = this.memory;
    // Garbage in a ref field can have left marks on a free block.
    marks.fill(0, first * Layout.BlockBitmapWords, (first + blocks) * Layout.BlockBitmapWords);
    for (let block = first; block < first + blocks; block++) {
      const dirty = pool.space.take(block);
      scan[block] = block > first && pool.scan === Scan.ArrayHead ? Scan.ArrayTail : pool.scan;
      this.blockType[first] = pool.type.id;
      this.blockPool[first] = pool.id;
      this.runBlocks[first] = block - first + 1;
      this.usedBlocks++;
      if (dirty && zero) pool.fill(block << Layout.BlockShift, Layout.BlockGranules, 0);
    }
  }

  freeBlock(space: Space, block: number): void {
    space.free(block);
    this.memory.scan[block] = 0;
    this.blockType[block] = 0;
    this.blockPool[block] = 0;
    this.usedBlocks--;
  }

  /** Frees every object at once, for a restore. No weak ref is cleared and no callback is due. */
  empty(): void {
    for (const pool of this.pools) {
      pool.dropBlock();
      while (pool.list.first !== NO_BLOCK) pool.list.remove(pool.list.first);
    }
    for (const space of this.spaces) {
      const { firstBlock, endBlock } = space;
      const words = Layout.BlockBitmapWords;
      this.memory.allocated.fill(0, firstBlock * words, endBlock * words);
      for (let block = firstBlock; block < endBlock; block++) {
        if (space.isTaken(block)) this.freeBlock(space, block);
      }
    }
  }

  /** Forgets a mark that will not be used. No marker may be running. */
  clearMarks(): void {
    for (const { firstBlock, endBlock } of this.spaces) {
      for (const bitmap of [this.memory.marks, this.memory.spared]) {
        bitmap.fill(0, firstBlock * Layout.BlockBitmapWords, endBlock * Layout.BlockBitmapWords);
      }
    }
  }

  /** Copies the marks, and returns a function that puts them back. */
  saveMarks(): () => void {
    const { marks } = this.memory;
    const saved = this.spaces.map(({ firstBlock, endBlock }) => {
      const start = firstBlock * Layout.BlockBitmapWords;
      return { start, words: marks.slice(start, endBlock * Layout.BlockBitmapWords) };
    });
    return () => {
      for (const { start, words } of saved) marks.set(words, start);
    };
  }

  /** The buffer that holds a data-space ref. */
  segmentOf(ref: number): Buffer {
    return this.memory.data[this.segmentIndexOf(ref)];
  }

  segmentIndexOf(ref: number): number {
    return (ref - (this.data.firstBlock << Layout.BlockShift)) >>> 28;
  }

  /** Where a data-space ref starts in its segment. */
  offsetOf(ref: number): number {
    return ((ref - (this.data.firstBlock << Layout.BlockShift)) & 0xfffffff) * Layout.GranuleBytes;
  }

  /** Ends every pool's run, so that the next object takes the slow path. */
  retireRuns(): void {
    for (const pool of this.pools) pool.retireRun();
  }
}
