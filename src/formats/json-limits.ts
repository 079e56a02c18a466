// Where a JSON value ends, and whether `JSON.parse` can be trusted with it. V8 aborts the process
// when a parse runs out of memory, so the limits keep the worst case to about 600 MiB.
import { LONGEST_HASHED_STRING } from '../base/map-key.js';
import { formatSize, MiB } from '../base/sizes.js';

export const enum Byte {
  End = -1,
  Tab = 0x09,
  Newline = 0x0a,
  Return = 0x0d,
  Space = 0x20,
  Quote = 0x22,
  Comma = 0x2c,
  Zero = 0x30,
  Colon = 0x3a,
  OpenBracket = 0x5b,
  Backslash = 0x5c,
  CloseBracket = 0x5d,
  OpenBrace = 0x7b,
  CloseBrace = 0x7d,
}

export const MOST_BYTES = 64 * MiB;
export const MOST_DEPTH = 1000;
const MOST_VALUES = 8_000_000;
/** In memory, an array, an object or a key weighs about as much as this many numbers. */
const HEAVY = 4;

/** Follows a string, an array or an object through chunks. It checks no syntax. */
export class ValueTracker {
  closed = false;
  private bytes = 0;
  private depth = 0;
  private deepest = 0;
  private values = 0;
  private stringBytes = 0;
  private hasLongKey = false;
  private inString = false;
  private escaped = false;

  /** Returns the position after the value, or the chunk's end. */
  scan(bytes: Buffer, start: number): number {
    let { depth, inString, stringBytes } = this;
    let at = this.escaped ? start + 1 : start;
    let closed = false;
    while (at < bytes.length && !closed) {
      const byte = bytes[at++];
      if (byte === Byte.Quote) {
        inString = !inString;
        if (inString) stringBytes = 0;
        else closed = depth === 0;
      } else if (inString) {
        stringBytes++;
        if (byte === Byte.Backslash) at++;
      } else if (byte === Byte.Comma) this.values++;
      else if (byte === Byte.Colon) {
        this.values += HEAVY;
        if (stringBytes > LONGEST_HASHED_STRING) this.hasLongKey = true;
      } else if (byte === Byte.OpenBracket || byte === Byte.OpenBrace) {
        this.values += HEAVY;
        if (++depth > this.deepest) this.deepest = depth;
      } else if (byte === Byte.CloseBracket || byte === Byte.CloseBrace) closed = --depth === 0;
    }
    this.closed = closed;
    this.depth = depth;
    this.inString = inString;
    this.stringBytes = stringBytes;
    this.escaped = at > bytes.length;
    const end = Math.min(at, bytes.length);
    this.bytes += end - start;
    return end;
  }

  /** The limit that the value has passed so far, as in "line 3 …". `scale` raises those on size. */
  excess(scale = 1): string | undefined {
    if (this.deepest > MOST_DEPTH) return `is nested deeper than the limit of ${MOST_DEPTH} levels`;
    if (this.hasLongKey) return 'has a key longer than the limit of 16 KiB';
    if (this.values > scale * MOST_VALUES) {
      return `holds more than the limit of ${(scale * MOST_VALUES) / 1e6} million values`;
    }
    return this.bytes > scale * MOST_BYTES ? tooLong(scale) : undefined;
  }
}

export const tooLong = (scale = 1): string =>
  `is longer than the limit of ${formatSize(scale * MOST_BYTES)}`;

/** The limit that a whole JSON text passes, if any. */
export function excessOf(text: string, scale = 1): string | undefined {
  if (text.length <= MOST_DEPTH) return undefined;
  const tracker = new ValueTracker();
  // In slices, so that a long text is not in memory twice.
  for (let at = 0; at < text.length && !tracker.closed && !tracker.excess(scale); at += MiB)
    tracker.scan(Buffer.from(text.slice(at, at + MiB)), 0);
  return tracker.excess(scale);
}
