import { NO_BLOCK } from './space.js';

/** The links of every list in a heap. They are side tables: no list runs through dead objects. */
export class BlockLinks {
  readonly next: Int32Array;
  readonly previous: Int32Array;
  /** Each block's free granules. The count is nonzero exactly if the block is on a list. */
  readonly freeGranules: Uint16Array;

  constructor(blockCount: number) {
    this.next = new Int32Array(blockCount);
    this.previous = new Int32Array(blockCount);
    this.freeGranules = new Uint16Array(blockCount);
  }
}

/** One pool's blocks that have free slots, oldest first. */
export class BlockList {
  first = NO_BLOCK;
  freeGranules = 0;
  private last = NO_BLOCK;

  constructor(private readonly links: BlockLinks) {}

  /** The block must not be on a list. */
  append(block: number, freeGranules: number): void {
    const { links } = this;
    links.freeGranules[block] = freeGranules;
    this.freeGranules += freeGranules;
    links.previous[block] = this.last;
    links.next[block] = NO_BLOCK;
    if (this.last === NO_BLOCK) this.first = block;
    else links.next[this.last] = block;
    this.last = block;
  }

  /** Does nothing if the block is not listed. */
  remove(block: number): void {
    const { links } = this;
    if (links.freeGranules[block] === 0) return;
    this.freeGranules -= links.freeGranules[block];
    links.freeGranules[block] = 0;
    const before = links.previous[block];
    const after = links.next[block];
    if (before === NO_BLOCK) this.first = after;
    else links.next[before] = after;
    if (after === NO_BLOCK) this.last = before;
    else links.previous[after] = before;
  }
}
