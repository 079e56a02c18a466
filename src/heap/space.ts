import { Layout } from '../base/layout.js';
import { findBit, hasBit } from './bits.js';
import { type HeapMemory, SEGMENT_BYTES } from './memory.js';
import { openPlanes, type Planes } from './planes.js';

const SEGMENT_BLOCKS = SEGMENT_BYTES / Layout.BlockBytes;
/** How far the pager faults in ahead: enough for a mutator that does nothing but allocate. */
const MOST_BLOCKS_AHEAD = 8 * Layout.ChunkBlocks;
/** The lowest chunks are never given back, or a small heap would fault after every cycle. */
const KEPT_CHUNKS = 1;

/** Block 0 holds the ref NULL, so it is never handed out and can stand for "none". */
export const NO_BLOCK = 0;

/**
 * The blocks of an object space or of the data space: which are in use, and which chunks are
 * resident. It hands out the lowest free blocks, so that the top of the space can be given back.
 * Methods take and return heap-wide block numbers; the tables count from the start of the space.
 * A chunk here is what is committed at a time, which in a split space is four of the usual size.
 */
export class Space {
  readonly firstBlock: number;
  readonly blockCount: number;
  readonly chunkCount: number;
  freeBlocks: number;
  residentChunks = 0;

  /** No chunk from this index on holds a block in use. */
  private spannedChunks = 0;
  private openedPlanes: Planes | undefined;
  private readonly taken: Int32Array;
  private lowestFree: number;
  /** No run of `searchedBlocks` or more starts below `searchedUpTo`. */
  private searchedBlocks = 0;
  private searchedUpTo = 0;
  /** Whether each block may be nonzero: it was handed out since its chunk was last given back. */
  private readonly dirty: Uint8Array;
  private readonly blocksInChunk: Uint16Array;
  private readonly resident: Uint8Array;
  /** For each chunk, the value of `trims` when it was last in use. */
  private readonly usedAtTrim: Int32Array;
  private trims = 0;

  /** `size` is in chunks of the usual size, and `chunkShift` goes from a block to one of its own. */
  constructor(
    private readonly memory: HeapMemory,
    private readonly index: number,
    size: number,
    private readonly chunkShift: number,
  ) {
    this.firstBlock = (index * memory.objectChunks) << Layout.ChunkShift;
    this.blockCount = size << Layout.ChunkShift;
    this.chunkCount = this.blockCount >> chunkShift;
    this.taken = new Int32Array(this.blockCount / 32);
    this.dirty = new Uint8Array(this.blockCount);
    this.blocksInChunk = new Uint16Array(this.chunkCount);
    this.resident = new Uint8Array(this.chunkCount);
    this.usedAtTrim = new Int32Array(this.chunkCount);
    this.lowestFree = this.firstBlock === NO_BLOCK ? 1 : 0;
    this.freeBlocks = this.blockCount - this.lowestFree;
  }

  get endBlock(): number {
    return this.firstBlock + (this.spannedChunks << this.chunkShift);
  }

  get residentBlocks(): number {
    return this.residentChunks << this.chunkShift;
  }

  /** The planes of this space, which must be an object space. */
  get planes(): Planes {
    this.openedPlanes ??= openPlanes(this.memory, this.index);
    return this.openedPlanes;
  }

  /** The lowest run of free blocks that lies in one segment, or NO_BLOCK. */
  findRun(blocks: number): number {
    this.lowestFree = findBit(this.taken, this.lowestFree, this.blockCount, -1);
    let start = Math.max(this.lowestFree, blocks >= this.searchedBlocks ? this.searchedUpTo : 0);
    while (start + blocks <= this.blockCount) {
      const segmentEnd = start - (start % SEGMENT_BLOCKS) + SEGMENT_BLOCKS;
      const end = findBit(this.taken, start, Math.min(start + blocks, segmentEnd));
      if (end - start === blocks) break;
      start = findBit(this.taken, end, this.blockCount, -1);
    }
    if (blocks > 1) {
      this.searchedBlocks = blocks;
      this.searchedUpTo = start;
    }
    return start + blocks <= this.blockCount ? this.firstBlock + start : NO_BLOCK;
  }

  /** Asks the OS for the chunks under a run. False if it has no memory to promise. */
  commit(block: number, blocks: number): boolean {
    const last = this.chunkOf(block + blocks - 1);
    for (let chunk = this.chunkOf(block); chunk <= last; chunk++) {
      if (this.blocksInChunk[chunk] > 0) continue;
      if (!this.commitChunk(chunk)) return false;
      if (blocks < Layout.ChunkBlocks) this.prepareChunksAfter(chunk);
    }
    return true;
  }

  /** Takes a committed block. True if it may hold anything but zeros. */
  take(block: number): boolean {
    const index = block - this.firstBlock;
    const chunk = this.chunkOf(block);
    this.taken[index >>> 5] |= 1 << index;
    this.blocksInChunk[chunk]++;
    this.freeBlocks--;
    if (chunk >= this.spannedChunks) this.spannedChunks = chunk + 1;
    const wasDirty = this.dirty[index] !== 0;
    this.dirty[index] = 1;
    return wasDirty;
  }

  isTaken(block: number): boolean {
    return hasBit(this.taken, block - this.firstBlock);
  }

  /** Notes that these committed blocks, taken or not, are about to be written. */
  markDirty(first: number, end: number): void {
    this.dirty.fill(1, first - this.firstBlock, end - this.firstBlock);
  }

  free(block: number): void {
    const index = block - this.firstBlock;
    const chunk = this.chunkOf(block);
    this.taken[index >>> 5] &= ~(1 << index);
    this.blocksInChunk[chunk]--;
    this.freeBlocks++;
    this.usedAtTrim[chunk] = this.trims;
    if (index < this.lowestFree) this.lowestFree = index;
    this.searchedUpTo = 0;
  }

  /**
   * Gives a chunk back to the OS if it is empty, and has been since `patience` trims ago. A trim
   * goes over the chunks from the top down. True if it cost a system call.
   */
  trimChunk(chunk: number, patience: number): boolean {
    if (this.blocksInChunk[chunk] > 0) return false;
    if (chunk === this.spannedChunks - 1) this.spannedChunks = chunk;
    const stayedEmpty = this.trims - this.usedAtTrim[chunk] >= patience;
    if (!this.resident[chunk] || !stayedEmpty || chunk < KEPT_CHUNKS) return false;
    this.memory.native.discardChunk(this.memory.handle, this.nativeIndexOf(chunk));
    this.resident[chunk] = 0;
    this.residentChunks--;
    this.dirty.fill(0, chunk << this.chunkShift, (chunk + 1) << this.chunkShift);
    return true;
  }

  /** Has the pager fault in about this many blocks above those in use. */
  prepareMore(blocks: number): void {
    this.prepareChunks(this.spannedChunks, blocks >> this.chunkShift);
  }

  endTrim(): void {
    this.trims++;
  }

  private chunkOf(block: number): number {
    return (block - this.firstBlock) >> this.chunkShift;
  }

  private nativeIndexOf(chunk: number): number {
    return (this.firstBlock + (chunk << this.chunkShift)) >> Layout.ChunkShift;
  }

  private commitChunk(chunk: number): boolean {
    const { native, handle } = this.memory;
    if (!this.resident[chunk] && !native.commitChunk(handle, this.nativeIndexOf(chunk)))
      return false;
    this.residentChunks += 1 - this.resident[chunk];
    this.resident[chunk] = 1;
    this.usedAtTrim[chunk] = this.trims;
    return true;
  }

  /** The distance grows with the heap, so that a small one stays small. */
  private prepareChunksAfter(chunk: number): void {
    this.prepareChunks(chunk + 1, Math.min(MOST_BLOCKS_AHEAD >> this.chunkShift, chunk));
  }

  private prepareChunks(first: number, count: number): void {
    for (let chunk = first; chunk < Math.min(first + count, this.chunkCount); chunk++) {
      if (this.resident[chunk] || !this.commitChunk(chunk)) continue;
      this.memory.native.faultInChunk(this.memory.handle, this.nativeIndexOf(chunk));
    }
  }
}
