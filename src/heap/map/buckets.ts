import { NULL, type Ref } from '../../base/ref.js';
import type { EntryShape } from './host.js';
import type { RefList } from './ref-list.js';

/** The table shrinks once it has this many buckets for each entry. */
const MOST_BUCKETS_PER_ENTRY = 2;

/** For a table of `count` buckets: the power of two at or below `count`. */
const halfSpan = (count: number): number => 1 << (31 - Math.clz32(count));

/**
 * Finds entries by hash, with Litwin's linear hashing: the table grows by splitting one bucket and
 * shrinks by joining two, so it is never rehashed as a whole. It keeps every entry alive.
 */
export class Buckets {
  entries = 0;

  constructor(
    private readonly heads: RefList,
    private readonly fields: EntryShape['fields'],
  ) {}

  /** The start of the chain that would hold an entry with this hash. */
  head(hash: number): Ref {
    return this.entries === 0 ? NULL : this.heads.get(this.indexOf(hash));
  }

  /** If the heap is full, this throws and changes nothing. */
  add(entry: Ref): void {
    if (this.entries >= this.heads.length) this.split();
    this.link(entry);
    this.entries++;
  }

  /** Never allocates. */
  remove(entry: Ref): void {
    const { chain, hash } = this.fields;
    const index = this.indexOf(hash.get(entry));
    let before = this.heads.get(index);
    if (before === entry) {
      this.heads.set(index, chain.get(entry));
    } else {
      while (chain.get(before) !== entry) before = chain.get(before);
      chain.set(before, chain.get(entry));
    }
    this.entries--;
    while (this.heads.length > MOST_BUCKETS_PER_ENTRY * this.entries + 1) {
      this.relink(this.heads.pop());
    }
  }

  clear(): void {
    this.heads.clear();
    this.entries = 0;
  }

  private indexOf(hash: number): number {
    const half = halfSpan(this.heads.length);
    const index = hash & (2 * half - 1);
    return index < this.heads.length ? index : index - half;
  }

  private split(): void {
    const added = this.heads.length;
    this.heads.grow();
    if (added === 0) return;
    const parent = added - halfSpan(added);
    const first = this.heads.get(parent);
    this.heads.set(parent, NULL);
    this.relink(first);
  }

  private relink(first: Ref): void {
    for (let entry = first; entry !== NULL; ) {
      const next = this.fields.chain.get(entry);
      this.link(entry);
      entry = next;
    }
  }

  private link(entry: Ref): void {
    const index = this.indexOf(this.fields.hash.get(entry));
    this.fields.chain.set(entry, this.heads.get(index));
    this.heads.set(index, entry);
  }
}
