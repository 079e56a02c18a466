export type Numbers = Uint8Array | Uint32Array | Float64Array;

const FIRST_CAPACITY = 1024;
const MOST_GROWTH = 8;

/** A list of numbers in the narrowest typed array that holds them all. */
export class Column {
  length = 0;
  private store: Numbers = new Uint8Array(0);

  /**
   * `expectedLength` is a hint that saves copying. However wrong it is, the capacity is never more
   * than `MOST_GROWTH` times what has really been added.
   */
  constructor(private readonly expectedLength = 0) {}

  get values(): Numbers {
    return this.store.subarray(0, this.length);
  }

  /** For a column that is known to hold only 32-bit unsigned integers. It may not be a copy. */
  get uint32Values(): Uint32Array {
    const { values } = this;
    return values.BYTES_PER_ELEMENT === 4 ? (values as Uint32Array) : new Uint32Array(values);
  }

  at(index: number): number {
    return this.store[index];
  }

  push(value: number): void {
    this.reserve(this.length + 1, widthOf(value));
    this.store[this.length++] = value;
  }

  /** `width` is the number of bytes that the widest of `values` needs. */
  append(values: Numbers, width: number): void {
    this.reserve(this.length + values.length, width);
    this.store.set(values, this.length);
    this.length += values.length;
  }

  private reserve(length: number, leastWidth: number): void {
    const { store } = this;
    if (length <= store.length && leastWidth <= store.BYTES_PER_ELEMENT) return;
    const width = Math.max(leastWidth, store.BYTES_PER_ELEMENT);
    const Store = width === 1 ? Uint8Array : width === 4 ? Uint32Array : Float64Array;
    const larger = new Store(length <= store.length ? store.length : this.capacityFor(length));
    larger.set(this.values);
    this.store = larger;
  }

  private capacityFor(length: number): number {
    if (length > this.expectedLength) return Math.max(FIRST_CAPACITY, length * 2);
    let capacity = this.expectedLength;
    while (capacity > length * MOST_GROWTH) capacity = Math.ceil(capacity / MOST_GROWTH);
    return capacity;
  }
}

export function widthOf(value: number): number {
  if (value >>> 0 !== value) return 8;
  return value < 256 ? 1 : 4;
}
