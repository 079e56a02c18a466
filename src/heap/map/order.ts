import type { Ref } from '../../base/ref.js';
import type { Bookmark } from './bookmarks.js';

/** Where Node 22 and later keep `map`, `take` and the other iterator helpers. */
const builtInIteratorPrototype = Object.getPrototypeOf(Object.getPrototypeOf([].values()));

/** Like a Map's iterator, it has no `return`: a loop that breaks off can be taken up again. */
export class OrderIterator<Item> implements IterableIterator<Item> {
  private bookmark: Bookmark | null = null;
  private done = false;

  constructor(
    /** Moves from a bookmark, or from the start, to the next entry. Returns null at the end. */
    private readonly advance: (from: Bookmark | null) => Bookmark | null,
    private readonly read: (entry: Ref) => Item,
  ) {}

  next(): IteratorResult<Item, undefined> {
    if (!this.done) this.bookmark = this.advance(this.bookmark);
    if (this.bookmark !== null) return { value: this.read(this.bookmark.entry), done: false };
    this.done = true;
    return { value: undefined, done: true };
  }

  [Symbol.iterator](): this {
    return this;
  }
}
Object.setPrototypeOf(OrderIterator.prototype, builtInIteratorPrototype);
