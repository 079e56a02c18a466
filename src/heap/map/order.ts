import { NULL, type Ref } from '../../base/ref.js';
import { type Bookmark, Bookmarks } from './bookmarks.js';
import type { EntryShape } from './host.js';

/** A map's entries from oldest to newest, and the iterators that walk them. Never allocates. */
export class InsertionOrder {
  oldest = NULL;
  private newest = NULL;
  private readonly bookmarks = new Bookmarks();

  constructor(private readonly fields: EntryShape['fields']) {}

  append(entry: Ref): void {
    this.join(this.newest, entry);
    this.newest = entry;
  }

  remove(entry: Ref): void {
    const older = this.fields.older.get(entry);
    this.join(older, this.fields.newer.get(entry));
    this.bookmarks.deleted(entry, older);
  }

  clear(): void {
    this.join(NULL, NULL);
    this.bookmarks.cleared();
  }

  /** Moves an iterator on from its bookmark, or from the start. Returns null at the end. */
  advance(from: Bookmark | null): Bookmark | null {
    const last = from === null ? NULL : this.bookmarks.lift(from);
    const entry = last === NULL ? this.oldest : this.fields.newer.get(last);
    return entry === NULL ? null : this.bookmarks.place(entry);
  }

  private join(older: Ref, newer: Ref): void {
    if (older === NULL) this.oldest = newer;
    else this.fields.newer.set(older, newer);
    if (newer === NULL) this.newest = older;
    else this.fields.older.set(newer, older);
  }
}

/** Where Node 22 and later keep `map`, `take` and the other iterator helpers. */
const builtInIteratorPrototype = Object.getPrototypeOf(Object.getPrototypeOf([].values()));

/** Like a Map's iterator, it has no `return`: a loop that breaks off can be taken up again. */
export class OrderIterator<Item> implements IterableIterator<Item> {
  private bookmark: Bookmark | null = null;
  private done = false;

  constructor(
    private readonly order: () => InsertionOrder,
    private readonly read: (entry: Ref) => Item,
  ) {}

  next(): IteratorResult<Item, undefined> {
    if (!this.done) this.bookmark = this.order().advance(this.bookmark);
    if (this.bookmark !== null) return { value: this.read(this.bookmark.entry), done: false };
    this.done = true;
    return { value: undefined, done: true };
  }

  [Symbol.iterator](): this {
    return this;
  }
}
Object.setPrototypeOf(OrderIterator.prototype, builtInIteratorPrototype);
