import { NULL, type Ref } from '../../base/ref.js';
import type { RefArrays } from '../arrays.js';
import type { Root } from '../roots.js';

const PAGE_SHIFT = 8;
const PAGE_SLOTS = 1 << PAGE_SHIFT;
const SLOT_MASK = PAGE_SLOTS - 1;

/** A growable list of refs that never copies: a tree of small arrays, at most four deep. */
export class RefList {
  length = 0;
  /** Picks an index's slot in the top page. */
  private topShift = 0;

  constructor(
    private readonly arrays: RefArrays,
    private readonly root: Root,
  ) {}

  get(index: number): Ref {
    return this.arrays.get(this.pageOf(index, 0), index & SLOT_MASK);
  }

  set(index: number, ref: Ref): void {
    this.arrays.set(this.pageOf(index, 0), index & SLOT_MASK, ref);
  }

  /** Appends NULL. If the heap is full, the list keeps its length and contents. */
  grow(): void {
    if ((this.length & SLOT_MASK) === 0) this.addPages(this.length);
    this.length++;
  }

  pop(): Ref {
    const index = this.length - 1;
    const ref = this.get(index);
    // Drops the element, and each page that began with it.
    for (let shift = 0; shift <= this.topShift; shift += PAGE_SHIFT) {
      const slot = (index >> shift) & SLOT_MASK;
      this.arrays.set(this.pageOf(index, shift), slot, NULL);
      if (slot !== 0) break;
    }
    this.length = index;
    return ref;
  }

  clear(): void {
    this.root.ref = NULL;
    this.length = 0;
    this.topShift = 0;
  }

  private pageOf(index: number, pageShift: number): Ref {
    let page = this.root.ref;
    for (let shift = this.topShift; shift > pageShift; shift -= PAGE_SHIFT) {
      page = this.arrays.get(page, (index >> shift) & SLOT_MASK);
    }
    return page;
  }

  private addPages(index: number): void {
    const { arrays, root } = this;
    if (root.ref === NULL) root.ref = arrays.alloc(PAGE_SLOTS);
    if (index >> this.topShift >= PAGE_SLOTS) {
      const top = arrays.alloc(PAGE_SLOTS);
      arrays.set(top, 0, root.ref);
      root.ref = top;
      this.topShift += PAGE_SHIFT;
    }
    for (let shift = this.topShift; shift > 0; shift -= PAGE_SHIFT) {
      const page = this.pageOf(index, shift);
      const slot = (index >> shift) & SLOT_MASK;
      if (arrays.get(page, slot) === NULL) arrays.set(page, slot, arrays.alloc(PAGE_SLOTS));
    }
  }
}
