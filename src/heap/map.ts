import { describe } from '../base/describe.js';
import { HeapClosedError, InvalidArgumentError, ReleasedError } from '../base/errors.js';
import { NULL, type Ref } from '../base/ref.js';
import { Buckets } from './map/buckets.js';
import { hashKey } from './map/hash.js';
import { type EntryShape, entryShapeOf, type MapHost } from './map/host.js';
import { InsertionOrder, OrderIterator } from './map/order.js';
import { RefList } from './map/ref-list.js';
import type { Root } from './roots.js';

const isKey = (key: unknown): key is string | number =>
  typeof key === 'string' || typeof key === 'number';

/**
 * A `Map` from strings and numbers to refs, kept wholly in a heap. No call takes time in proportion
 * to its size, and none is a safepoint. It keeps its values alive until it is released.
 */
export class HeapMap<Key extends string | number = string | number> implements Disposable {
  private readonly heap: MapHost;
  private readonly Entry: EntryShape;
  private readonly fields: EntryShape['fields'];
  private readonly root: Root;
  private readonly buckets: Buckets;
  private readonly order: InsertionOrder;
  /** Differs for each map, so that keys from a network cannot be chosen to share a bucket. */
  private readonly seed = (Math.random() * 2 ** 30) | 0;
  private released = false;

  constructor(heap: MapHost, entries: Iterable<readonly [Key, Ref]> | null = null) {
    if (typeof heap?.shape !== 'function') {
      throw new InvalidArgumentError(`new HeapMap needs a Heap first, not ${describe(heap)}.`);
    }
    this.heap = heap;
    this.Entry = entryShapeOf(heap);
    this.fields = this.Entry.fields;
    this.root = heap.root();
    this.buckets = new Buckets(new RefList(heap.arrays, this.root), this.fields);
    this.order = new InsertionOrder(this.fields);
    try {
      for (const [key, value] of entries ?? []) this.set(key, value);
    } catch (thrown) {
      this.release();
      throw thrown;
    }
  }

  get size(): number {
    return this.buckets.entries;
  }

  has(key: Key): boolean {
    return this.find(key) !== NULL;
  }

  /** `undefined` if the key is absent. NULL is a value like any other. */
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
    const hash = hashKey(key, this.seed);
    const entry = this.findHashed(key, hash);
    if (entry === NULL) this.add(key, hash, value);
    else this.fields.value.set(entry, value);
    return this;
  }

  /** Needs no memory, so it works on a full heap. */
  delete(key: Key): boolean {
    const entry = this.find(key);
    if (entry === NULL) return false;
    this.buckets.remove(entry);
    this.order.remove(entry);
    return true;
  }

  clear(): void {
    this.checkUsable();
    this.buckets.clear();
    this.order.clear();
  }

  /** What `keys()` would give first: the one that a least-recently-used cache evicts. */
  oldestKey(): Key | undefined {
    this.checkUsable();
    return this.size === 0 ? undefined : this.keyOf(this.order.oldest);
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
    this.released = true;
    this.buckets.entries = 0;
    this.root.release();
  }

  [Symbol.dispose](): void {
    this.release();
  }

  /** @internal `console.log` would otherwise print the whole heap. */
  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return `HeapMap(${this.released ? 'released' : this.size})`;
  }

  private add(key: string | number, hash: number, value: Ref): void {
    const { fields } = this;
    const entry = this.Entry.alloc();
    fields.value.set(entry, value);
    fields.hash.set(entry, hash);
    if (typeof key === 'string') fields.text.set(entry, this.heap.strings.from(key));
    else fields.number.set(entry, key + 0); // As in a Map, -0 becomes 0.
    // The last step that can throw. Until it has succeeded, the entry is only garbage.
    this.buckets.add(entry);
    this.order.append(entry);
  }

  private find(key: Key): Ref {
    this.checkUsable();
    return isKey(key) ? this.findHashed(key, hashKey(key, this.seed)) : NULL;
  }

  private findHashed(key: Key, hash: number): Ref {
    const { fields } = this;
    let entry = this.buckets.head(hash);
    while (entry !== NULL && !(fields.hash.get(entry) === hash && this.holds(entry, key))) {
      entry = fields.chain.get(entry);
    }
    return entry;
  }

  private holds(entry: Ref, key: Key): boolean {
    const own = this.keyOf(entry);
    return own === key || (Number.isNaN(own) && Number.isNaN(key));
  }

  private keyOf(entry: Ref): Key {
    const text = this.fields.text.get(entry);
    return (text === NULL ? this.fields.number.get(entry) : this.heap.strings.get(text)) as Key;
  }

  private iterate<Item>(read: (entry: Ref) => Item): IterableIterator<Item> {
    this.checkUsable();
    const order = () => {
      this.checkUsable();
      return this.order;
    };
    return new OrderIterator(order, read);
  }

  private checkUsable(): void {
    if (this.heap.closed) throw new HeapClosedError();
    if (this.released) throw new ReleasedError('HeapMap');
  }
}
