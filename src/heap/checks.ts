// The tests are small enough to inline. Working out what went wrong is left to the slow path.
import { describe } from '../base/describe.js';
import { InvalidArgumentError, InvalidRefError, OutOfRangeError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import { isSmallInt, type Ref, smallIntValue } from '../base/ref.js';
import { hasBit } from './bits.js';
import { MIXED } from './rare-shapes.js';
import type { Store } from './store.js';

/** Whether `ref` names an allocated object. A closed heap has none, since its bitmap is empty. */
export function isObject(store: Store, ref: unknown): ref is number {
  return typeof ref === 'number' && (ref | 0) === ref && hasBit(store.memory.allocated, ref);
}

export function hasType(store: Store, ref: unknown, typeId: number): boolean {
  if (!isObject(store, ref)) return false;
  const found = store.blockType[ref >>> Layout.BlockShift];
  return found === typeId || (found === MIXED && store.labels.get(ref) === typeId);
}

export function failRef(store: Store, ref: unknown, use: string, expected = 'an object'): never {
  store.checkOpen();
  const found = (): string => {
    if (ref === 0) return 'NULL';
    if (isObject(store, ref)) return `a ref to a '${store.typeOf(ref)?.name}'`;
    if (isSmallInt(ref as Ref)) return `the small integer ${smallIntValue(ref as Ref)}`;
    if (typeof ref !== 'number' || !Number.isInteger(ref) || ref < 0) {
      return `${describe(ref)}, which is not a ref`;
    }
    return (
      `ref ${ref}, which was freed or is not from this heap. ` +
      'An object needs a root to outlive a safepoint or an await'
    );
  };
  throw new InvalidRefError(`${use} needs ${expected}, but got ${found()}.`);
}

export function checkType(store: Store, ref: unknown, typeId: number, use: string): void {
  if (!hasType(store, ref, typeId)) failRef(store, ref, use, `a '${store.types[typeId]?.name}'`);
}

/** Checks a ref that is about to be stored. */
export function checkValue(store: Store, ref: unknown, use: string): void {
  if (ref !== 0 && !isSmallInt(ref as Ref) && !isObject(store, ref))
    failRef(store, ref, use, 'an object, a small integer or NULL');
}

/** Checks a key of a weak map, or the target of a finalization registry. */
export function checkKey(store: Store, ref: unknown, use: string): void {
  if (!isSmallInt(ref as Ref) && !isObject(store, ref)) failRef(store, ref, use);
}

export function checkNumber(value: unknown, use: string): number {
  return typeof value === 'number' ? value : failNumber(use, value);
}

export function failNumber(use: string, value: unknown): never {
  throw new InvalidArgumentError(`${use} needs a number, not ${describe(value)}.`);
}

export function checkIndex(index: unknown, length: number, use: string): void {
  if (typeof index !== 'number' || index >>> 0 !== index || index >= length) {
    const range = length === 0 ? 'it is empty' : `it must be from 0 to ${length - 1}`;
    throw new OutOfRangeError(`${use} got the index ${describe(index)}, but ${range}.`);
  }
}

export function checkRange(start: number, count: number, length: number, use: string): void {
  if (
    !Number.isInteger(start) ||
    !Number.isInteger(count) ||
    start < 0 ||
    count < 0 ||
    start + count > length
  ) {
    throw new OutOfRangeError(
      `${use} cannot reach ${describe(count)} elements from index ${describe(start)} of ${length}.`,
    );
  }
}

export function checkLength(length: unknown, most: number, use: string): void {
  if (typeof length !== 'number' || length >>> 0 !== length || length > most) {
    throw new InvalidArgumentError(
      `${use} needs a whole length from 0 to ${most}, not ${describe(length)}.`,
    );
  }
}
