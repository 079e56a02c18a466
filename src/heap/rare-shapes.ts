// A block for each of thousands of shapes would fill a heap. So only the first shapes get blocks of
// their own. Later shapes share blocks if they look alike to the marker and the sweeper, and a
// side table labels each such object with its shape.
import { Layout } from '../base/layout.js';

/** The type id of a shared block. */
export const MIXED = 1;

const slotOf = (ref: number): number => ref & (Layout.BlockGranules - 1);

export class Labels {
  /** A freed block keeps its table of labels, whose stale entries are never read. */
  constructor(private readonly byBlock = new Map<number, Uint16Array>()) {}

  get bytes(): number {
    return this.byBlock.size * 2 * Layout.BlockGranules;
  }

  /** The type id of an object in a shared block. */
  get(ref: number): number {
    return this.byBlock.get(ref >>> Layout.BlockShift)?.[slotOf(ref)] ?? MIXED;
  }

  set(ref: number, typeId: number): void {
    const block = ref >>> Layout.BlockShift;
    let table = this.byBlock.get(block);
    if (table === undefined) {
      table = new Uint16Array(Layout.BlockGranules);
      this.byBlock.set(block, table);
    }
    table[slotOf(ref)] = typeId;
  }

  copy(): Labels {
    return new Labels(new Map(Array.from(this.byBlock, ([block, ids]) => [block, ids.slice()])));
  }
}

/** How many shapes get their own blocks. One block for each takes a sixteenth of the limit. */
export const shapesWithOwnBlocks = (limitBlocks: number): number => Math.max(16, limitBlocks >> 4);
