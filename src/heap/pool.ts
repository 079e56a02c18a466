import { Layout } from '../base/layout.js';
import { WIDE_ZERO } from '../base/numbers.js';
import type { Ref } from '../base/ref.js';
import { findBit, lowestBit, setBits } from './bits.js';
import { BlockList } from './block-list.js';
import type { Plane } from './planes.js';
import { NO_BLOCK, type Space } from './space.js';
import type { Store } from './store.js';
import type { ObjectType } from './type.js';

/**
 * Allocates the objects of one shape or size class. It holds one block at a time, and bumps a
 * cursor through each run of free slots in it. A pool of whole blocks allocates large objects.
 */
export class Pool {
  readonly id: number;
  readonly slotBytes: number;
  readonly slotsPerBlock: number;
  readonly list: BlockList;
  block = NO_BLOCK;
  /** The bytes of all runs that this pool has taken so far. */
  claimedBytes = WIDE_ZERO;

  private cursor = 0;
  private end = 0;
  private largeObjects = 0;
  private readonly allocated: Int32Array;
  /** A block's bitmap with a bit at the start of each slot. */
  private readonly slotStarts = new Int32Array(Layout.BlockBitmapWords);

  constructor(
    private readonly store: Store,
    /** The objects' type. In a shared pool, it has the name of the shape that allocated last. */
    public type: Pick<ObjectType, 'id' | 'name'>,
    readonly space: Space,
    /** The planes that hold its objects' words. A pool of the data space has none. */
    private readonly planes: readonly Plane[],
    readonly granules: number,
    /** The entry for its blocks in the marker's scan table. */
    readonly scan: number,
  ) {
    this.slotBytes = granules * Layout.GranuleBytes;
    this.slotsPerBlock = Math.floor(Layout.BlockGranules / granules);
    this.list = new BlockList(store.links);
    this.allocated = store.memory.allocated;
    for (let slot = 0; slot < this.slotsPerBlock; slot++) {
      setBits(this.slotStarts, slot * granules, slot * granules + 1);
    }
    this.id = store.addPool(this);
  }

  get isLarge(): boolean {
    return this.granules === Layout.BlockGranules;
  }

  get allocatedBytes(): number {
    return this.claimedBytes - (this.end - this.cursor) * Layout.GranuleBytes;
  }

  get allocatedObjects(): number {
    return this.isLarge ? this.largeObjects : this.allocatedBytes / this.slotBytes;
  }

  /** Returns a new object. It is zeroed, except in the data space, where the caller fills it. */
  alloc(): Ref {
    let ref = this.cursor;
    if (ref === this.end) ref = this.claimRun();
    this.cursor = (ref + this.granules) | 0;
    this.allocated[ref >>> 5] |= 1 << ref;
    return ref as Ref;
  }

  allocLarge(blocks: number, zero: boolean): Ref {
    const { store } = this;
    store.checkOpen();
    store.hooks.makeRoom(this, blocks);
    const isMarked = store.cycle.markingInSteps;
    const block = store.takeBlocks(this, blocks, zero);
    const ref = block << Layout.BlockShift;
    this.claim(blocks * Layout.BlockGranules);
    this.allocated[ref >>> 5] = 1;
    if (block >= store.sweepCursor) store.memory.spared[ref >>> 5] = 1;
    if (isMarked) store.memory.marks[ref >>> 5] = 1;
    this.largeObjects++;
    return ref as Ref;
  }

  /** Whether the next `blocks` blocks can be had without help from the collector. */
  canTake(blocks: number): boolean {
    return this.list.first !== NO_BLOCK || this.store.findBlocks(this, blocks) !== NO_BLOCK;
  }

  /** Sets every byte of some granules of its blocks. */
  fill(ref: number, granules: number, byte: number): void {
    const { store } = this;
    if (this.space === store.data) {
      const offset = store.offsetOf(ref);
      store.segmentOf(ref).fill(byte, offset, offset + granules * Layout.GranuleBytes);
    } else {
      this.fillPlanes(ref, ref + granules, Math.imul(byte, 0x01010101));
    }
  }

  retireRun(): void {
    this.claim(this.cursor - this.end);
    this.end = this.cursor;
  }

  dropBlock(): void {
    this.retireRun();
    this.block = NO_BLOCK;
  }

  private claim(granules: number): void {
    this.claimedBytes += granules * Layout.GranuleBytes;
    this.store.claimedBytes += granules * Layout.GranuleBytes;
  }

  private claimRun(): number {
    const { store } = this;
    store.checkOpen();
    // Under stress the collector hears of every run, so that the next event-loop turn collects.
    if (store.options.stress) store.hooks.makeRoom(this, 0);
    let start = this.block === NO_BLOCK ? -1 : this.findFreeSlot(this.cursor);
    while (start < 0) start = this.findFreeSlot(this.takeBlock());

    const slotsEnd = (this.block << Layout.BlockShift) + this.slotsPerBlock * this.granules;
    const end = findBit(this.allocated, start, slotsEnd);
    this.fillPlanes(start, end, 0);
    // An object that is allocated ahead of the sweep has no mark, so it must be spared.
    if (this.block >= store.sweepCursor) this.spare(start, end);
    this.claim(end - start);
    this.end = end;
    return start;
  }

  private spare(start: number, end: number): void {
    const { memory, cycle } = this.store;
    setBits(memory.spared, start, end);
    // To a defined collector, an object that is allocated during its mark is marked already.
    if (cycle.markingInSteps) setBits(memory.marks, start, end);
  }

  /** The first free slot of the held block from `from` on, or -1. */
  private findFreeSlot(from: number): number {
    const end = (this.block + 1) << Layout.BlockShift;
    for (let ref = from; ref < end; ref = (ref | 31) + 1) {
      const word = ref >>> 5;
      const free = (this.slotStarts[word % Layout.BlockBitmapWords] & ~this.allocated[word]) >> ref;
      if (free !== 0) return ref + lowestBit(free);
    }
    return -1;
  }

  /** Takes a block with free slots, and returns its first ref. */
  private takeBlock(): number {
    this.block = NO_BLOCK;
    this.store.hooks.makeRoom(this, 1);
    const listed = this.list.first;
    this.list.remove(listed);
    this.block = listed === NO_BLOCK ? this.store.takeBlocks(this, 1, false) : listed;
    // If the run is never claimed, the next search must still start inside the block.
    this.cursor = this.end = this.block << Layout.BlockShift;
    return this.cursor;
  }

  private fillPlanes(firstRef: number, endRef: number, word: number): void {
    const { planes } = this;
    for (let i = 0; i < planes.length; i++) planes[i].fill(firstRef, endRef, word);
  }
}
