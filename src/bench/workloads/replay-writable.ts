import type { Random } from '../../base/random.js';

/** Where a replay may write: the first copies of its graph, and the start of the next. */
export class WritablePart {
  private readonly wholeCopies: number;
  private readonly inLastCopy: Uint32Array;
  private readonly span: number;

  /** `copies` may be a fraction. `lastWritten` gives the furthest object that choosing one writes. */
  constructor(
    private readonly objects: Uint32Array,
    copies: number,
    objectsPerCopy: number,
    lastWritten: (object: number) => number,
  ) {
    this.wholeCopies = Math.floor(copies);
    const end = (copies - this.wholeCopies) * objectsPerCopy;
    const inside = objects.filter((object) => object < end && lastWritten(object) < end);
    // Something must be left to write, however high the locality.
    this.inLastCopy = inside.length > 0 ? inside : objects.subarray(0, 1);
    this.span = inside.length > 0 ? copies : Math.max(1, this.wholeCopies);
  }

  anyCopy(random: Random): number {
    return random.int(this.span);
  }

  objectsIn(copy: number): Uint32Array {
    return copy < this.wholeCopies ? this.objects : this.inLastCopy;
  }
}
