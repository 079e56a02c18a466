import { NULL, type Ref } from '../../base/ref.js';
import type { RefArrays } from '../arrays.js';
import type { MapFields } from './shapes.js';

const PAGE_SHIFT = 8;
export const PAGE_SLOTS = 1 << PAGE_SHIFT;
const SLOT_MASK = PAGE_SLOTS - 1;

/** A map's growable list of refs, which copies a page at most: a tree of arrays, up to four deep. */
export class RefList {
  /** The first page starts with `firstSlots`, and grows. */
  constructor(
    private readonly arrays: RefArrays,
    private readonly fields: MapFields,
    private readonly firstSlots: number,
  ) {}

  length(map: Ref): number {
    return this.fields.buckets.get(map);
  }

  get(map: Ref, index: number): Ref {
    return this.arrays.get(this.pageOf(map, index, 0), index & SLOT_MASK);
  }

  set(map: Ref, index: number, ref: Ref): void {
    this.arrays.set(this.pageOf(map, index, 0), index & SLOT_MASK, ref);
  }

  /** Appends NULL. If the heap is full, the list keeps its length and contents. */
  grow(map: Ref): void {
    const length = this.length(map);
    if (length < PAGE_SLOTS && this.fields.topShift.get(map) === 0)
      this.widenFirstPage(map, length);
    else if ((length & SLOT_MASK) === 0) this.addPages(map, length);
    this.fields.buckets.set(map, length + 1);
  }

  pop(map: Ref): Ref {
    const index = this.length(map) - 1;
    const ref = this.get(map, index);
    // Drops the element, and each page that began with it.
    for (let shift = 0; shift <= this.fields.topShift.get(map); shift += PAGE_SHIFT) {
      const slot = (index >> shift) & SLOT_MASK;
      this.arrays.set(this.pageOf(map, index, shift), slot, NULL);
      if (slot !== 0) break;
    }
    this.fields.buckets.set(map, index);
    return ref;
  }

  private pageOf(map: Ref, index: number, pageShift: number): Ref {
    let page = this.fields.pages.get(map);
    for (let shift = this.fields.topShift.get(map); shift > pageShift; shift -= PAGE_SHIFT) {
      page = this.arrays.get(page, (index >> shift) & SLOT_MASK);
    }
    return page;
  }

  private widenFirstPage(map: Ref, length: number): void {
    const { arrays, fields } = this;
    const page = fields.pages.get(map);
    if (page !== NULL && length < arrays.length(page)) return;
    const wider = arrays.alloc(Math.min(4 * length + this.firstSlots, PAGE_SLOTS));
    if (page !== NULL) arrays.copy(page, 0, wider, 0, length);
    fields.pages.set(map, wider);
  }

  private addPages(map: Ref, index: number): void {
    const { arrays } = this;
    const { pages, topShift } = this.fields;
    if (index >> topShift.get(map) >= PAGE_SLOTS) {
      const top = arrays.alloc(PAGE_SLOTS);
      arrays.set(top, 0, pages.get(map));
      pages.set(map, top);
      topShift.set(map, topShift.get(map) + PAGE_SHIFT);
    }
    for (let shift = topShift.get(map); shift > 0; shift -= PAGE_SHIFT) {
      const page = this.pageOf(map, index, shift);
      const slot = (index >> shift) & SLOT_MASK;
      if (arrays.get(page, slot) === NULL) arrays.set(page, slot, arrays.alloc(PAGE_SLOTS));
    }
  }
}
