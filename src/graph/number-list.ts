export type Column = Uint8Array | Uint32Array | Float64Array;

const PAGE_VALUES = 1 << 16;

/** A list of unknown length. It grows by pages, so that nothing is copied and little is wasted. */
export class NumberList {
  /** The page being filled. A parser may write to it directly, and then calls `advanceTo`. */
  readonly open = new Float64Array(PAGE_VALUES);
  used = 0;
  private readonly pages: (Uint32Array | Float64Array)[] = [];

  get length(): number {
    return this.pages.length * PAGE_VALUES + this.used;
  }

  push(value: number): void {
    this.open[this.used] = value;
    this.advanceTo(this.used + 1);
  }

  advanceTo(used: number): void {
    this.used = used;
    if (used < PAGE_VALUES) return;
    const { open } = this;
    const narrow = new Uint32Array(PAGE_VALUES);
    let index = 0;
    for (; index < PAGE_VALUES && open[index] >>> 0 === open[index]; index++) {
      narrow[index] = open[index];
    }
    this.pages.push(index === PAGE_VALUES ? narrow : open.slice());
    this.used = 0;
  }

  at(index: number): number {
    return (this.pages[Math.floor(index / PAGE_VALUES)] ?? this.open)[index % PAGE_VALUES];
  }

  /**
   * Fills `column` with every `stride`th value from `offset` on. Returns the first row whose value
   * is not an integer that the column can hold, or -1. Such a row is given `misfit`.
   */
  copyTo(column: Column, offset = 0, stride = 1, misfit = 0): number {
    let firstMisfit = -1;
    let row = 0;
    let index = offset;
    for (const page of [...this.pages, this.open.subarray(0, this.used)]) {
      for (; index < page.length; index += stride, row++) {
        const value = page[index];
        column[row] = value;
        if (column[row] === value && value >= 0 && Number.isInteger(value)) continue;
        column[row] = misfit;
        if (firstMisfit < 0) firstMisfit = row;
      }
      index -= page.length;
    }
    return firstMisfit;
  }

  /** For a list that is known to hold only 32-bit unsigned integers. */
  toUint32Array(): Uint32Array {
    const column = new Uint32Array(this.length);
    this.copyTo(column);
    return column;
  }
}
