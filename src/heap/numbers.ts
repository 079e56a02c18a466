import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import type { Ref } from '../base/ref.js';
import { checkIndex, checkLength, checkNumber, checkRange, checkType } from './checks.js';
import { SEGMENT_BYTES } from './memory.js';
import { SizeClasses } from './size-classes.js';
import type { Store } from './store.js';
import { ObjectType } from './type.js';

const ELEMENT_BYTES = Float64Array.BYTES_PER_ELEMENT;
const MOST_ELEMENTS = (SEGMENT_BYTES - Layout.BlockBytes) / ELEMENT_BYTES - 1;

/**
 * Fixed-length arrays of 64-bit floats. They lie in the data space, so a collection neither freezes
 * nor scans them. The first float is the length; the elements follow.
 */
export class NumberArrays extends ObjectType {
  private readonly classes: SizeClasses;
  private readonly segments: readonly Float64Array[];

  /** @internal */
  constructor(store: Store) {
    super(store, 'numbers');
    this.classes = new SizeClasses(store, this, store.data, 0, 0);
    this.segments = store.memory.data.map(({ buffer }) => new Float64Array(buffer));
  }

  /** Returns a new array in which every element is 0. */
  alloc(length: number): Ref {
    checkLength(length, MOST_ELEMENTS, 'numbers.alloc');
    const array = this.classes.alloc(ELEMENT_BYTES * (length + 1), true);
    this.segmentOf(array)[this.startOf(array)] = length;
    return array;
  }

  from(values: Iterable<number>): Ref {
    if (typeof values !== 'object' || typeof values?.[Symbol.iterator] !== 'function')
      throw new InvalidArgumentError(`numbers.from needs a list, not ${describe(values)}.`);
    // An iterator is the user's code, and may pass a safepoint, so it runs before the allocation.
    const source = Float64Array.from(values, (value) => checkNumber(value, 'numbers.from'));
    const array = this.alloc(source.length);
    this.segmentOf(array).set(source, this.startOf(array) + 1);
    return array;
  }

  length(array: Ref): number {
    return this.lengthFor(array, 'numbers.length');
  }

  get(array: Ref, index: number): number {
    checkIndex(index, this.lengthFor(array, 'numbers.get'), 'numbers.get');
    return this.segmentOf(array)[this.startOf(array) + 1 + index];
  }

  set(array: Ref, index: number, value: number): void {
    checkIndex(index, this.lengthFor(array, 'numbers.set'), 'numbers.set');
    this.segmentOf(array)[this.startOf(array) + 1 + index] = checkNumber(value, 'numbers.set');
  }

  /** Copies `count` elements. The two arrays may be one, and the ranges may overlap. */
  copy(from: Ref, fromIndex: number, to: Ref, toIndex: number, count: number): void {
    const source = this.range(from, fromIndex, count, 'numbers.copy');
    this.range(to, toIndex, count, 'numbers.copy').set(source);
  }

  /** Sets the elements from `start` up to `end`, by default all of them. */
  fill(array: Ref, value: number, start = 0, end?: number): void {
    const count = (end ?? this.lengthFor(array, 'numbers.fill')) - start;
    this.range(array, start, count, 'numbers.fill').fill(checkNumber(value, 'numbers.fill'));
  }

  private range(array: Ref, start: number, count: number, use: string): Float64Array {
    checkRange(start, count, this.lengthFor(array, use), use);
    const first = this.startOf(array) + 1 + start;
    return this.segmentOf(array).subarray(first, first + count);
  }

  private lengthFor(array: Ref, use: string): number {
    checkType(this.store, array, this.id, use);
    return this.segmentOf(array)[this.startOf(array)];
  }

  private segmentOf(array: Ref): Float64Array {
    return this.segments[this.store.segmentIndexOf(array)];
  }

  private startOf(array: Ref): number {
    return this.store.offsetOf(array) / ELEMENT_BYTES;
  }
}
