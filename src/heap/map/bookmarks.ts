import { NULL, type Ref } from '../../base/ref.js';

/** The entry that some iterators returned last. NULL stands before the first entry. */
export class Bookmark {
  iterators = 0;
  /** The bookmark onto which a deletion has pushed this one, if any. */
  mergedInto: Bookmark | null = null;

  constructor(
    public entry: Ref,
    readonly clears: number,
  ) {}
}

/**
 * Where a map's unfinished iterators stand. Deleting an entry moves its bookmark one entry back, so
 * an iterator never holds a dead ref, needs no root, and has no deleted entries to skip. Iterators
 * on one entry share a bookmark, so abandoned ones do not pile up.
 */
export class Bookmarks {
  private byEntry = new Map<Ref, Bookmark>();
  private clears = 0;

  place(entry: Ref): Bookmark {
    let bookmark = this.byEntry.get(entry);
    if (bookmark === undefined) {
      bookmark = new Bookmark(entry, this.clears);
      this.byEntry.set(entry, bookmark);
    }
    bookmark.iterators++;
    return bookmark;
  }

  /** Takes one iterator off its bookmark, and returns the entry at which that now stands. */
  lift(placed: Bookmark): Ref {
    let bookmark = placed;
    while (bookmark.mergedInto !== null) bookmark = bookmark.mergedInto;
    if (bookmark.clears !== this.clears) return NULL;
    if (--bookmark.iterators === 0) this.byEntry.delete(bookmark.entry);
    return bookmark.entry;
  }

  deleted(entry: Ref, older: Ref): void {
    const bookmark = this.byEntry.get(entry);
    if (bookmark === undefined) return;
    this.byEntry.delete(entry);
    bookmark.entry = older;
    if (older === NULL) return;
    const resident = this.byEntry.get(older);
    if (resident === undefined) {
      this.byEntry.set(older, bookmark);
    } else {
      resident.iterators += bookmark.iterators;
      bookmark.mergedInto = resident;
    }
  }

  cleared(): void {
    this.byEntry = new Map();
    this.clears++;
  }
}
