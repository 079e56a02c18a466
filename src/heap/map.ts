import { describe } from '../base/describe.js';
import { HeapClosedError, InvalidArgumentError, ReleasedError } from '../base/errors.js';
import { NULL, type Ref } from '../base/ref.js';
import { type Bookmark, Bookmarks } from './map/bookmarks.js';
import { hashKey } from './map/hash.js';
import { OrderIterator } from './map/order.js';
import type { MapTable } from './map/table.js';
import type { Maps, RefMaps } from './maps.js';
import type { Root } from './roots.js';
import type { Store } from './store.js';
import type { Strings } from './strings.js';

/** What a map uses of a `Heap`. */
export interface MapHost {
  readonly closed: boolean;
  readonly maps: RefMaps;
  readonly strings: Strings;
  /** @internal */
  readonly store: Store;
  root(ref?: Ref): Root;
}

const isKey = (key: unknown): key is string | number =>
  typeof key === 'string' || typeof key === 'number';

/**
 * A `Map` from strings and numbers to refs, kept wholly in a heap. No call takes time in proportion
 * to its size, and none is a safepoint. It keeps its values alive until it is released.
 */
export class HeapMap<Key extends string | number = string | number> implements Disposable {
  private readonly heap: MapHost;
  private readonly table: MapTable;
  private readonly fields: MapTable['entry'];
  /** The root holds NULL until there is an entry, so that making a map needs no memory. */
  private readonly root: Root;
  private readonly bookmarks = new Bookmarks();
  /** What `size` answers once the heap is closed. */
  private lastSize = 0;

  constructor(heap: MapHost, entries: Iterable<readonly [Key, Ref]> | null = null) {
    if (typeof heap?.root !== 'function') {
      throw new InvalidArgumentError(`new HeapMap needs a Heap first, not ${describe(heap)}.`);
    }
    this.heap = heap;
    this.root = heap.root();
    this.table = (heap.maps as Maps).heapMapTable;
    this.fields = this.table.entry;
    try {
      for (const [key, value] of entries ?? []) this.set(key, value);
    } catch (thrown) {
      this.release();
      throw thrown;
    }
  }

  get size(): number {
    if (!this.root.isHeld) return 0;
    if (this.heap.closed) return this.lastSize;
    return this.root.ref === NULL ? 0 : this.table.map.size.get(this.root.ref);
  }

  has(key: Key): boolean {
    return this.find(key) !== NULL;
  }

  /** Returns `undefined` if the key is absent. NULL is a value like any other. */
  get(key: Key): Ref | undefined {
    const entry = this.find(key);
    return entry === NULL ? undefined : this.fields.value.get(entry);
  }

  /** A key that is present keeps its place in the order. If this throws, the map is unchanged. */
  set(key: Key, value: Ref): this {
    this.checkUsable();
    if (!isKey(key)) {
      throw new InvalidArgumentError(
        `A HeapMap's key must be a string or a number, not ${describe(key)}.`,
      );
    }
    const hash = hashKey(key, this.table.seed);
    const entry = this.findHashed(key, hash);
    if (entry === NULL) this.add(key, hash, value);
    else this.fields.value.set(entry, value);
    return this;
  }

  /** Deleting needs no memory, so it works on a full heap. */
  delete(key: Key): boolean {
    const entry = this.find(key);
    if (entry === NULL) return false;
    this.bookmarks.deleted(entry, this.fields.older.get(entry));
    this.table.remove(this.root.ref, entry);
    this.lastSize = this.size;
    return true;
  }

  clear(): void {
    this.checkUsable();
    this.root.ref = NULL;
    this.bookmarks.cleared();
    this.lastSize = 0;
  }

  /** What `keys()` would give first: the one that a least-recently-used cache evicts. */
  oldestKey(): Key | undefined {
    this.checkUsable();
    return this.size === 0 ? undefined : this.keyOf(this.oldest);
  }

  keys(): IterableIterator<Key> {
    return this.iterate((entry) => this.keyOf(entry));
  }

  values(): IterableIterator<Ref> {
    return this.iterate((entry) => this.fields.value.get(entry));
  }

  entries(): IterableIterator<[Key, Ref]> {
    return this.iterate((entry) => [this.keyOf(entry), this.fields.value.get(entry)]);
  }

  [Symbol.iterator](): IterableIterator<[Key, Ref]> {
    return this.entries();
  }

  forEach(visit: (value: Ref, key: Key, map: this) => void, thisArgument?: unknown): void {
    if (typeof visit !== 'function') {
      throw new InvalidArgumentError(`forEach needs a function, not ${describe(visit)}.`);
    }
    for (const [key, value] of this) visit.call(thisArgument, value, key, this);
  }

  /** Stops keeping the entries alive. Does nothing the second time, or after the heap is closed. */
  release(): void {
    this.root.release();
  }

  [Symbol.dispose](): void {
    this.release();
  }

  /** @internal `console.log` would otherwise print the whole heap. */
  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return `HeapMap(${this.root.isHeld ? this.size : 'released'})`;
  }

  private get oldest(): Ref {
    return this.root.ref === NULL ? NULL : this.table.map.oldest.get(this.root.ref);
  }

  private add(key: string | number, hash: number, value: Ref): void {
    const { heap, root } = this;
    if (root.ref === NULL) root.ref = this.table.Entry.alloc();
    const text = typeof key === 'string' ? heap.strings.from(key) : NULL;
    const entry = this.table.add(root.ref, hash, text, value);
    if (typeof key === 'number') this.fields.number.set(entry, key + 0); // As in a Map, -0 becomes 0.
    this.lastSize = this.size;
  }

  private find(key: Key): Ref {
    this.checkUsable();
    return isKey(key) ? this.findHashed(key, hashKey(key, this.table.seed)) : NULL;
  }

  private findHashed(key: Key, hash: number): Ref {
    const map = this.root.ref;
    let entry = map === NULL ? NULL : this.table.withHash(map, hash);
    while (entry !== NULL && !this.holds(entry, key)) entry = this.table.withHash(map, hash, entry);
    return entry;
  }

  private holds(entry: Ref, key: Key): boolean {
    const own = this.keyOf(entry);
    return own === key || (Number.isNaN(own) && Number.isNaN(key));
  }

  private keyOf(entry: Ref): Key {
    const text = this.fields.key.get(entry);
    return (text === NULL ? this.fields.number.get(entry) : this.heap.strings.get(text)) as Key;
  }

  private iterate<Item>(read: (entry: Ref) => Item): IterableIterator<Item> {
    this.checkUsable();
    const { epochs } = this.heap.store;
    const { restores } = epochs;
    return new OrderIterator((from) => {
      this.checkUsable();
      if (epochs.restores !== restores) throw new ReleasedError('iterator');
      return this.advance(from);
    }, read);
  }

  private advance(from: Bookmark | null): Bookmark | null {
    const last = from === null ? NULL : this.bookmarks.lift(from);
    const entry = last === NULL ? this.oldest : this.fields.newer.get(last);
    return entry === NULL ? null : this.bookmarks.place(entry);
  }

  private checkUsable(): void {
    if (this.heap.closed) throw new HeapClosedError();
    if (!this.root.isHeld) throw new ReleasedError('HeapMap');
  }
}
