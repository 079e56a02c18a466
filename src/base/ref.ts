import { describe } from './describe.js';
import { InvalidArgumentError, OutOfRangeError } from './errors.js';

declare const isRef: unique symbol;

/**
 * Names an object in one heap, or is NULL or a small integer. Opaque: compare refs with `===` and do
 * nothing else with them.
 */
export type Ref = number & { readonly [isRef]: true };

/** No object. */
export const NULL = 0 as Ref;

// A small integer has the top bits 10. That makes it negative, so no marker follows it, and sets it
// apart from a free list's links and from poison, whose top bits are 11.
const VALUE_BITS = 30;
const TAG = -2;
const MOST = 2 ** (VALUE_BITS - 1) - 1;

/** A whole number of 30 bits, signed, that goes wherever a ref goes and takes no memory. */
export function smallInt(value: number): Ref {
  if (typeof value !== 'number' || (value << 2) >> 2 !== value) failSmallInt(value);
  return ((TAG << VALUE_BITS) | ((value << 2) >>> 2)) as Ref;
}

export function isSmallInt(ref: Ref): boolean {
  return typeof ref === 'number' && ref >> VALUE_BITS === TAG && (ref | 0) === ref;
}

export function smallIntValue(ref: Ref): number {
  if (isSmallInt(ref)) return (ref << 2) >> 2;
  throw new InvalidArgumentError(`smallIntValue needs a small integer, not ${describe(ref)}.`);
}

function failSmallInt(value: unknown): never {
  const message = `smallInt needs a whole number from ${-MOST - 1} to ${MOST}, not ${describe(value)}.`;
  throw Number.isInteger(value) ? new OutOfRangeError(message) : new InvalidArgumentError(message);
}
