// Compares live bytes with frozen ones, a chunk at a time, so that neither side is copied whole.
import { OutOfRangeError } from '../base/errors.js';
import { KiB } from '../base/sizes.js';
import type { Frozen } from './frozen.js';
import type { Located } from './listing.js';

export interface ByteRange {
  offset: number;
  length: number;
}

/** Fits in a core's cache beside the live bytes. */
const CHUNK_BYTES = 256 * KiB;
const PAGE_BYTES = 4 * KiB;
/** About 700 MB of objects. Many more would end the process, out of memory. */
const MOST_RANGES = 2 ** 24;

type PageVisitor = (live: Uint8Array, frozen: Uint8Array, offset: number) => void;

function forEachChangedPage(frozen: Frozen, { live, place }: Located, visit: PageVisitor): void {
  if (live.offset + live.length > live.buffer.byteLength) {
    throw new OutOfRangeError(
      `This buffer has shrunk to ${live.buffer.byteLength} bytes since the capture. ` +
        `Resize it to ${live.offset + live.length}, or pass a view of what is left.`,
    );
  }
  const scratch = Buffer.allocUnsafeSlow(Math.min(CHUNK_BYTES, live.length));
  for (let start = 0; start < live.length; start += CHUNK_BYTES) {
    const length = Math.min(CHUNK_BYTES, live.length - start);
    const then = scratch.subarray(0, length);
    frozen.read({ index: place.index, offset: place.offset + start }, then);
    const now = new Uint8Array(live.buffer, live.offset + start, length);
    if (then.equals(now)) continue;
    for (let from = 0; from < length; from += PAGE_BYTES) {
      const to = Math.min(from + PAGE_BYTES, length);
      if (then.compare(now, from, to, from, to) === 0) continue;
      visit(now.subarray(from, to), then.subarray(from, to), start + from);
    }
  }
}

function addRange(ranges: ByteRange[], offset: number, length: number): void {
  const last = ranges.at(-1);
  if (last !== undefined && last.offset + last.length === offset) {
    last.length += length;
  } else if (ranges.push({ offset, length }) > MOST_RANGES) {
    throw new OutOfRangeError(
      `More than ${MOST_RANGES} separate ranges differ. Compare a smaller view.`,
    );
  }
}

export function changedRanges(frozen: Frozen, located: Located): ByteRange[] {
  const ranges: ByteRange[] = [];
  forEachChangedPage(frozen, located, (now, then, offset) => {
    for (let i = 0; i < now.length; i++) {
      const first = i;
      while (i < now.length && now[i] !== then[i]) i++;
      if (i > first) addRange(ranges, offset + first, i - first);
    }
  });
  return ranges;
}

/** Leaves equal pages alone: writing to one would make the OS copy it. */
export function undoChanges(frozen: Frozen, located: Located): void {
  forEachChangedPage(frozen, located, (now, then) => now.set(then));
}
