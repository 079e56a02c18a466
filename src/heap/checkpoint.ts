import { HeapExhaustedError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import { countBits } from './bits.js';
import type { Epoch } from './epochs.js';
import { bytesOf, type HeapOutline, TABLE_RANGES } from './image.js';
import { SEGMENT_BYTES } from './memory.js';
import type { Space } from './space.js';
import type { Restorable, Store } from './store.js';

/** Makes `live` equal to the frozen bytes of one range, from an offset on. */
export type PutBack = (range: number, offset: number, live: Uint8Array) => void;

/** A range that has the same number of bytes for each of some blocks. */
interface Stretch {
  readonly range: number;
  readonly firstBlock: number;
  readonly endBlock: number;
}

/** What it takes to put a heap back as it is at this instant, once `ranges` have been frozen. */
export class HeapCheckpoint {
  /** The memory to freeze: the outline's ranges, and then those that no marker reads. */
  readonly ranges: Uint8Array[];
  private readonly store: Store;
  private readonly stretches: readonly Stretch[];
  private readonly restorables: ReadonlyMap<Restorable, () => void>;
  private readonly epoch: Epoch;

  constructor(readonly outline: HeapOutline) {
    const { store } = outline;
    this.store = store;
    this.ranges = [...outline.ranges];
    this.stretches = store.spaces.flatMap((space, index) => this.stretchesOf(space, index));
    this.restorables = new Map(Array.from(store.restorables, (part) => [part, part.save()]));
    this.epoch = store.epochs.capture();
  }

  /** The heap must have no cycle in flight and no marks. If this throws, the heap is unusable. */
  restore(putBack: PutBack): void {
    const { store, outline } = this;
    store.empty();
    for (let range = 0; range < TABLE_RANGES; range++) putBack(range, 0, this.ranges[range]);
    for (const space of store.spaces) {
      for (const [first, end] of this.chunksInUse(space)) this.refill(space, first, end, putBack);
    }
    this.adoptBlocks();
    store.labels = outline.labels.copy();
    store.mortalMaps.clear();
    store.restorables = new Set(this.restorables.keys());
    for (const restore of this.restorables.values()) restore();
    store.epochs.returnTo(this.epoch);
  }

  private stretchesOf(space: Space, index: number): Stretch[] {
    const { firstBlock, endBlock } = space;
    if (endBlock === firstBlock) return [];
    const whole = (range: number): Stretch => ({ range, firstBlock, endBlock });
    const add = (bytes: Uint8Array): number => this.ranges.push(bytes) - 1;
    const [bits, refs] = [whole(TABLE_RANGES + 2 * index), whole(TABLE_RANGES + 2 * index + 1)];
    if (space !== this.store.data) {
      const [firstRef, endRef] = [firstBlock << Layout.BlockShift, endBlock << Layout.BlockShift];
      const numbers = space.planes.numbers.map((plane) =>
        whole(add(bytesOf(plane.words, plane.indexOf(firstRef), plane.indexOf(endRef)))),
      );
      return [bits, refs, ...numbers];
    }
    const segmentBlocks = SEGMENT_BYTES / Layout.BlockBytes;
    const segments = this.store.memory.data.flatMap(({ buffer }, segment) => {
      const first = firstBlock + segment * segmentBlocks;
      const blocks = Math.min(endBlock - first, segmentBlocks);
      if (blocks <= 0) return [];
      const range = add(new Uint8Array(buffer, 0, blocks * Layout.BlockBytes));
      return [{ range, firstBlock: first, endBlock: first + blocks }];
    });
    return [bits, ...segments];
  }

  /** Returns the blocks in use, rounded out to chunks. The OS may have taken the others back. */
  private chunksInUse({ firstBlock, blockCount }: Space): [first: number, end: number][] {
    const { blockPool, runBlocks } = this.outline;
    const runs: [number, number][] = [];
    const endBlock = Math.min(firstBlock + blockCount, blockPool.length);
    for (let block = firstBlock; block < endBlock; block++) {
      if (blockPool[block] === 0) continue;
      const first = block & -Layout.ChunkBlocks;
      const end = (block + runBlocks[block] + Layout.ChunkBlocks - 1) & -Layout.ChunkBlocks;
      const last = runs.at(-1);
      if (last !== undefined && first <= last[1]) last[1] = end;
      else runs.push([first, end]);
    }
    return runs;
  }

  private refill(space: Space, first: number, end: number, putBack: PutBack): void {
    if (!space.commit(first, end - first))
      throw new HeapExhaustedError('The OS has no memory to restore this heap.');
    space.markDirty(first, end);
    for (const { range, firstBlock, endBlock } of this.stretches) {
      const live = this.ranges[range];
      const offsetOf = (block: number): number =>
        (Math.min(Math.max(block, firstBlock), endBlock) - firstBlock) *
        (live.length / (endBlock - firstBlock));
      const [from, to] = [offsetOf(first), offsetOf(end)];
      if (from < to) putBack(range, from, live.subarray(from, to));
    }
  }

  /** The pools' lists are worked out afresh, since a sweep may have been half way through them. */
  private adoptBlocks(): void {
    const { store } = this;
    const { blockPool, runBlocks } = this.outline;
    let [usedBytes, usedObjects] = [0, 0];
    for (let block = 0; block < blockPool.length; block++) {
      if (blockPool[block] === 0) continue;
      const pool = store.pools[blockPool[block] - 1];
      const objects = this.countObjects(block);
      if (objects === 0) continue;
      store.placeBlocks(pool, block, runBlocks[block], false);
      if (objects < pool.slotsPerBlock)
        pool.list.append(block, (pool.slotsPerBlock - objects) * pool.granules);
      usedBytes += objects * pool.slotBytes * runBlocks[block];
      usedObjects += objects;
    }
    store.freedBytes = store.allocatedBytes - usedBytes;
    store.undoneObjects = store.allocatedObjects - usedObjects;
  }

  private countObjects(block: number): number {
    const { allocated } = this.store.memory;
    const first = block * Layout.BlockBitmapWords;
    let count = 0;
    for (let word = first; word < first + Layout.BlockBitmapWords; word++)
      count += countBits(allocated[word]);
    return count;
  }
}
