import { NULL, type Ref } from '../../base/ref.js';
import type { RefArrays } from '../arrays.js';
import type { Shape } from '../shape.js';
import { RefList } from './ref-list.js';
import type { ENTRY_FIELDS, EntryFields, MapFields } from './shapes.js';

/** The table shrinks once it has this many buckets for each entry. */
const MOST_BUCKETS_PER_ENTRY = 2;

/** Returns the power of two at or below a table's count of buckets. */
const halfSpan = (count: number): number => 1 << (31 - Math.clz32(count));

/**
 * The entries of maps, by hash and in insertion order. It uses Litwin's linear hashing: a table
 * grows by splitting one bucket and shrinks by joining two, so it is never rehashed as a whole.
 */
export class MapTable {
  readonly entry: EntryFields;
  /** The seed differs for each heap, so keys from a network cannot be chosen to share a bucket. */
  readonly seed = (Math.random() * 2 ** 30) | 0;
  private readonly heads: RefList;

  constructor(
    arrays: RefArrays,
    readonly map: MapFields,
    readonly Entry: Shape<typeof ENTRY_FIELDS>,
    firstBuckets: number,
  ) {
    this.entry = Entry.fields;
    this.heads = new RefList(arrays, map, firstBuckets);
  }

  /** The first entry with this hash, or the next after `previous`. NULL if there is none. */
  withHash(map: Ref, hash: number, previous = NULL): Ref {
    const { chain, hash: own } = this.entry;
    if (this.map.size.get(map) === 0) return NULL;
    let entry =
      previous === NULL ? this.heads.get(map, this.indexOf(map, hash)) : chain.get(previous);
    while (entry !== NULL && own.get(entry) !== hash) entry = chain.get(entry);
    return entry;
  }

  /** If the heap is full, this throws and changes nothing. */
  add(map: Ref, hash: number, key: Ref, value: Ref): Ref {
    const { size, newest } = this.map;
    const entry = this.Entry.alloc();
    this.entry.value.set(entry, value);
    this.entry.key.set(entry, key);
    this.entry.hash.set(entry, hash);
    if (size.get(map) >= this.heads.length(map)) this.split(map);
    this.link(map, entry);
    this.join(map, newest.get(map), entry);
    newest.set(map, entry);
    size.set(map, size.get(map) + 1);
    return entry;
  }

  /** Removes an entry, without allocating. */
  remove(map: Ref, entry: Ref): void {
    const { heads } = this;
    const { chain, hash, older, newer } = this.entry;
    const index = this.indexOf(map, hash.get(entry));
    let before = heads.get(map, index);
    if (before === entry) {
      heads.set(map, index, chain.get(entry));
    } else {
      while (chain.get(before) !== entry) before = chain.get(before);
      chain.set(before, chain.get(entry));
    }
    this.join(map, older.get(entry), newer.get(entry));
    const size = this.map.size.get(map) - 1;
    this.map.size.set(map, size);
    while (heads.length(map) > MOST_BUCKETS_PER_ENTRY * size + 1) this.relink(map, heads.pop(map));
  }

  private join(map: Ref, older: Ref, newer: Ref): void {
    if (older === NULL) this.map.oldest.set(map, newer);
    else this.entry.newer.set(older, newer);
    if (newer === NULL) this.map.newest.set(map, older);
    else this.entry.older.set(newer, older);
  }

  private indexOf(map: Ref, hash: number): number {
    const buckets = this.heads.length(map);
    const half = halfSpan(buckets);
    const index = hash & (2 * half - 1);
    return index < buckets ? index : index - half;
  }

  private split(map: Ref): void {
    const added = this.heads.length(map);
    this.heads.grow(map);
    if (added === 0) return;
    const parent = added - halfSpan(added);
    const first = this.heads.get(map, parent);
    this.heads.set(map, parent, NULL);
    this.relink(map, first);
  }

  private relink(map: Ref, first: Ref): void {
    for (let entry = first; entry !== NULL; ) {
      const next = this.entry.chain.get(entry);
      this.link(map, entry);
      entry = next;
    }
  }

  private link(map: Ref, entry: Ref): void {
    const index = this.indexOf(map, this.entry.hash.get(entry));
    this.entry.chain.set(entry, this.heads.get(map, index));
    this.heads.set(map, index, entry);
  }
}
