import { NULL, smallInt, smallIntValue } from '../../base/ref.js';
import type { Fields } from '../shape.js';

/** All of a map's state is in the heap, so that it can be collected, and restored. */
export const MAP_FIELDS = {
  /** The top page of the list of buckets. */
  pages: 'ref',
  oldest: 'ref',
  newest: 'ref',
  size: 'i32',
  buckets: 'i32',
  /** The shift that turns a bucket's index into its slot in the top page. */
  topShift: 'i32',
} as const;

export const ENTRY_FIELDS = {
  /** The next entry in the same bucket. */
  chain: 'ref',
  /** The neighbours in insertion order. */
  older: 'ref',
  newer: 'ref',
  value: 'ref',
  /** In a `HeapMap` the key is a string, or NULL if the field `number` holds it. */
  key: 'ref',
  hash: 'i32',
  number: 'f64',
} as const;

export type MapFields = Fields<typeof MAP_FIELDS>;
export type EntryFields = Fields<typeof ENTRY_FIELDS>;

/** A `HeapMap` keeps its state in one more entry, so that it needs no block of another shape. */
export function inAnEntry({ chain, older, newer, value, hash, number }: EntryFields): MapFields {
  return {
    pages: chain,
    oldest: newer,
    newest: older,
    size: hash,
    buckets: number,
    topShift: {
      get: (map) => (value.get(map) === NULL ? 0 : smallIntValue(value.get(map))),
      set: (map, shift) => value.set(map, smallInt(shift)),
    },
  };
}
