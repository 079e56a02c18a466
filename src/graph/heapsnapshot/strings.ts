import { constants } from 'node:buffer';
import { formatSize, GiB } from '../../base/sizes.js';
import { Byte } from '../../formats/json-limits.js';
import { isSpace, type Parsing, type Scanner } from '../../formats/json-scanner.js';
import { Column } from '../column.js';
import { HeapFileError } from '../errors.js';

const MAX_TEXT_BYTES = Math.min(constants.MAX_LENGTH, 4 * GiB - 1);
const MAX_DECODED_BYTES = 64 * 1024;
const LONGEST_ESCAPE_BYTES = 6;
const ESCAPES = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g;
const ESCAPE_AT_START = new RegExp(`^${ESCAPES.source}`);
const IS_SHORT_ESCAPE = new Uint8Array(256);
for (const byte of Buffer.from('"\\/bfnrt')) IS_SHORT_ESCAPE[byte] = 1;

/** The length of the escape whose backslash is at `position`. 0 if it is invalid or cut off. */
function escapeBytes(bytes: Buffer, position: number): number {
  if (position + 1 < bytes.length && IS_SHORT_ESCAPE[bytes[position + 1]] === 1) return 2;
  const text = bytes.toString('latin1', position, position + LONGEST_ESCAPE_BYTES);
  return ESCAPE_AT_START.test(text) ? LONGEST_ESCAPE_BYTES : 0;
}

/** JSON strings, kept end to end as the file's own bytes and decoded only when asked for. */
export class StringTable {
  private text = Buffer.alloc(0);
  private usedBytes = 0;
  private readonly ends = new Column();

  get length(): number {
    return this.ends.length;
  }

  at(index: number): string {
    const start = index === 0 ? 0 : this.ends.at(index - 1);
    const end = Math.min(this.ends.at(index), start + MAX_DECODED_BYTES);
    return this.text.toString('utf8', start, end).replace(ESCAPES, (x) => JSON.parse(`"${x}"`));
  }

  /** A flag for each string: whether it contains `part`, which must need no escape. */
  containing(part: string): Uint8Array {
    const flags = new Uint8Array(this.length);
    // Buffer's indexOf goes wrong past 2 GiB, so search one GiB at a time.
    for (let base = 0, index = 0; base < this.usedBytes; base += GiB) {
      const text = this.text.subarray(base, Math.min(this.usedBytes, base + GiB + part.length - 1));
      for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) {
        while (this.ends.at(index) <= base + at) index++;
        if (base + at + part.length <= this.ends.at(index)) flags[index] = 1;
      }
    }
    return flags;
  }

  /** Reads the whole array. */
  read(scanner: Scanner): Parsing<void> {
    return scanner.list(Byte.OpenBracket, () => {
      this.takeWhole(scanner);
      return this.readOne(scanner);
    });
  }

  private *readOne(scanner: Scanner): Parsing<void> {
    yield* scanner.expect(Byte.Quote, 'a string');
    for (;;) {
      this.reserve(scanner.bytes.length - scanner.position);
      scanner.position = this.copyBody(scanner.bytes, scanner.position);
      yield* scanner.need(1);
      if (scanner.bytes[scanner.position] === Byte.Quote) break;
      if (scanner.bytes[scanner.position] !== Byte.Backslash) continue;
      const complete = yield* scanner.has(LONGEST_ESCAPE_BYTES);
      if (escapeBytes(scanner.bytes, scanner.position) > 0) continue;
      if (!complete) scanner.position = scanner.bytes.length;
      throw scanner.unexpected('a JSON escape');
    }
    scanner.position++;
    this.ends.push(this.usedBytes);
  }

  /** Takes the strings that lie wholly in this chunk, each with its comma. */
  private takeWhole(scanner: Scanner): void {
    const { bytes } = scanner;
    this.reserve(bytes.length - scanner.position);
    for (;;) {
      const keptBytes = this.usedBytes;
      const opening = skipSpace(bytes, scanner.position);
      if (opening === bytes.length || bytes[opening] !== Byte.Quote) return;
      const closing = this.copyBody(bytes, opening + 1);
      const comma = skipSpace(bytes, closing + 1);
      if (comma >= bytes.length || bytes[closing] !== Byte.Quote || bytes[comma] !== Byte.Comma) {
        this.usedBytes = keptBytes;
        return;
      }
      this.ends.push(this.usedBytes);
      scanner.position = comma + 1;
    }
  }

  /** Copies up to the closing quote, a doubtful escape or the chunk's end, and says where. */
  private copyBody(bytes: Buffer, start: number): number {
    const { text } = this;
    let position = start;
    let used = this.usedBytes;
    while (position < bytes.length) {
      const byte = bytes[position];
      if (byte === Byte.Quote) break;
      if (byte === Byte.Backslash) {
        if (escapeBytes(bytes, position) === 0) break;
        text[used++] = bytes[position++];
      }
      text[used++] = bytes[position++];
    }
    this.usedBytes = used;
    return position;
  }

  private reserve(moreBytes: number): void {
    const neededBytes = this.usedBytes + moreBytes;
    if (neededBytes <= this.text.length) return;
    if (neededBytes > MAX_TEXT_BYTES) {
      throw new HeapFileError(`its strings pass the limit of ${formatSize(MAX_TEXT_BYTES)}.`);
    }
    const larger = Buffer.allocUnsafeSlow(Math.min(neededBytes * 2, MAX_TEXT_BYTES));
    larger.set(this.text.subarray(0, this.usedBytes));
    this.text = larger;
  }
}

function skipSpace(bytes: Buffer, start: number): number {
  let position = start;
  while (position < bytes.length && isSpace(bytes[position])) position++;
  return position;
}
