import { NULL, type Ref } from '../base/ref.js';
import type { RefArrays } from './arrays.js';
import { checkType, checkValue } from './checks.js';
import { hashKey } from './map/hash.js';
import { PAGE_SLOTS } from './map/ref-list.js';
import { ENTRY_FIELDS, inAnEntry, MAP_FIELDS } from './map/shapes.js';
import { MapTable } from './map/table.js';
import { Shape } from './shape.js';
import type { Store } from './store.js';
import type { Strings } from './strings.js';
import type { ObjectType } from './type.js';

/**
 * Maps that are objects of the heap, from refs to refs. Strings are keys by their text, and all else
 * by identity. No call is a safepoint, and only `keys` takes time in proportion to the size.
 */
export interface RefMaps extends ObjectType {
  alloc(): Ref;
  size(map: Ref): number;
  has(map: Ref, key: Ref): boolean;
  /** Returns `undefined` if the key is absent. NULL is a value like any other. */
  get(map: Ref, key: Ref): Ref | undefined;
  /** If this throws, the map is unchanged. */
  set(map: Ref, key: Ref, value: Ref): void;
  delete(map: Ref, key: Ref): boolean;
  /** A new array of the keys, in insertion order. */
  keys(map: Ref): Ref;
}

/** @internal */
export class Maps extends Shape<typeof MAP_FIELDS> implements RefMaps {
  readonly heapMapTable: MapTable;
  private readonly table: MapTable;

  constructor(
    store: Store,
    private readonly arrays: RefArrays,
    private readonly strings: Strings,
  ) {
    super(store, 'map', MAP_FIELDS);
    const Entry = new Shape(store, 'HeapMap entry', ENTRY_FIELDS);
    // The first page has three buckets, since most of a language's maps stay small.
    this.table = new MapTable(arrays, this.fields, Entry, 3);
    this.heapMapTable = new MapTable(arrays, inAnEntry(Entry.fields), Entry, PAGE_SLOTS);
  }

  size(map: Ref): number {
    checkType(this.store, map, this.id, 'maps.size');
    return this.fields.size.get(map);
  }

  has(map: Ref, key: Ref): boolean {
    return this.find(map, key, this.hashOf(map, key, 'maps.has')) !== NULL;
  }

  get(map: Ref, key: Ref): Ref | undefined {
    const entry = this.find(map, key, this.hashOf(map, key, 'maps.get'));
    return entry === NULL ? undefined : this.table.entry.value.get(entry);
  }

  set(map: Ref, key: Ref, value: Ref): void {
    const hash = this.hashOf(map, key, 'maps.set');
    checkValue(this.store, value, 'maps.set');
    const entry = this.find(map, key, hash);
    if (entry === NULL) this.table.add(map, hash, key, value);
    else this.table.entry.value.set(entry, value);
  }

  delete(map: Ref, key: Ref): boolean {
    const entry = this.find(map, key, this.hashOf(map, key, 'maps.delete'));
    if (entry !== NULL) this.table.remove(map, entry);
    return entry !== NULL;
  }

  keys(map: Ref): Ref {
    checkType(this.store, map, this.id, 'maps.keys');
    const { key, newer } = this.table.entry;
    const keys = this.arrays.alloc(this.size(map));
    let index = 0;
    for (let entry = this.fields.oldest.get(map); entry !== NULL; entry = newer.get(entry))
      this.arrays.set(keys, index++, key.get(entry));
    return keys;
  }

  private hashOf(map: Ref, key: Ref, use: string): number {
    const { store, strings, table } = this;
    checkType(store, map, this.id, use);
    checkValue(store, key, use);
    return strings.is(key) ? strings.seededHash(key, table.seed) : hashKey(key, table.seed);
  }

  private find(map: Ref, key: Ref, hash: number): Ref {
    let entry = this.table.withHash(map, hash);
    while (entry !== NULL && !this.areEqual(this.table.entry.key.get(entry), key))
      entry = this.table.withHash(map, hash, entry);
    return entry;
  }

  private areEqual(one: Ref, other: Ref): boolean {
    const { strings } = this;
    return one === other || (strings.is(one) && strings.is(other) && strings.equals(one, other));
  }
}
