import { Layout, Scan } from '../base/layout.js';
import type { Ref } from '../base/ref.js';
import { checkIndex, checkLength, checkRange, checkType, checkValue, failRef } from './checks.js';
import { MAX_OBJECT_SPACE_BYTES } from './memory.js';
import { type ObjectWriter, objectWriter } from './ref-writer.js';
import { SizeClasses } from './size-classes.js';
import type { Store } from './store.js';
import { ObjectType, type SlotVisitor } from './type.js';

const MOST_ELEMENTS = (MAX_OBJECT_SPACE_BYTES - Layout.BlockBytes) / 4 - 1;

/** Fixed-length arrays of refs. Word 0 is the length; the elements follow. */
export class RefArrays extends ObjectType {
  private readonly classes: SizeClasses;
  private readonly words: Int32Array;
  private readonly write: ObjectWriter;
  private readonly checked: boolean;

  /** @internal */
  constructor(store: Store) {
    super(store, 'array');
    this.classes = new SizeClasses(store, this, store.objects, Scan.SmallArray, Scan.ArrayHead);
    this.words = store.memory.words;
    this.write = objectWriter(store, this.words);
    this.checked = store.options.checked;
  }

  /** Returns a new array in which every element is NULL. */
  alloc(length: number): Ref {
    checkLength(length, MOST_ELEMENTS, 'arrays.alloc');
    const array = this.classes.alloc(4 * (length + 1), true);
    this.words[array << Layout.WordShift] = length;
    return array;
  }

  length(array: Ref): number {
    if (this.checked) checkType(this.store, array, this.id, 'arrays.length');
    return this.words[array << Layout.WordShift] ?? failRef(this.store, array, 'arrays.length');
  }

  get(array: Ref, index: number): Ref {
    if (this.checked) this.checkElement(array, index, 'arrays.get');
    const element = this.words[(array << Layout.WordShift) + 1 + index];
    return (element ?? failRef(this.store, array, 'arrays.get')) as Ref;
  }

  set(array: Ref, index: number, value: Ref): void {
    if (this.checked) {
      this.checkElement(array, index, 'arrays.set');
      checkValue(this.store, value, 'arrays.set');
    }
    this.write((array << Layout.WordShift) + 1 + index, value, array);
  }

  /** Copies `count` elements. The two arrays may be one, and the ranges may overlap. */
  copy(from: Ref, fromIndex: number, to: Ref, toIndex: number, count: number): void {
    const source = this.wordOf(from, fromIndex, count, 'arrays.copy');
    const target = this.wordOf(to, toIndex, count, 'arrays.copy');
    this.beforeOverwriting(to, target, count);
    const { onStore } = this.store;
    if (onStore !== null)
      for (let i = 0; i < count; i++) onStore(to, this.words[target + i], this.words[source + i]);
    this.words.copyWithin(target, source, source + count);
  }

  /** Sets the elements from `start` up to `end`, by default all of them. */
  fill(array: Ref, value: Ref, start = 0, end?: number): void {
    checkType(this.store, array, this.id, 'arrays.fill');
    const count = (end ?? this.length(array)) - start;
    const first = this.wordOf(array, start, count, 'arrays.fill');
    checkValue(this.store, value, 'arrays.fill');
    this.beforeOverwriting(array, first, count);
    const { onStore } = this.store;
    if (onStore !== null)
      for (let i = 0; i < count; i++) onStore(array, this.words[first + i], value);
    this.words.fill(value, first, first + count);
  }

  /** @internal */
  override forEachSlot(words: Int32Array, start: number, visit: SlotVisitor): void {
    const length = Math.min(words[start], words.length - start - 1);
    for (let i = 0; i < length; i++) visit(words[start + 1 + i], i);
  }

  /** Finds a range's first word. It always checks: a wrong range could overwrite the heap. */
  private wordOf(array: Ref, start: number, count: number, use: string): number {
    checkType(this.store, array, this.id, use);
    checkRange(start, count, this.words[array << Layout.WordShift], use);
    return (array << Layout.WordShift) + 1 + start;
  }

  private beforeOverwriting(array: Ref, first: number, count: number): void {
    const { options, cycle } = this.store;
    if (!options.barrier || !cycle.marking) return;
    for (let word = first; word < first + count; word++) this.write(word, this.words[word], array);
  }

  private checkElement(array: Ref, index: number, use: string): void {
    checkType(this.store, array, this.id, use);
    checkIndex(index, this.words[array << Layout.WordShift], use);
  }
}
