// The values around the three big arrays: small ones that are parsed, and others that are skipped.
import { formatSize, MiB } from '../../base/sizes.js';
import { HeapFileError } from '../errors.js';
import { Byte, type Parsing, type Scanner } from './scanner.js';

const JSON_WORD = /^(true|false|null|-?\d[\d.e+-]*)$/i;
const MAX_PARSED_BYTES = 16 * MiB;

/** Finds the end of a string, an array or an object. It checks nothing in between. */
class Nesting {
  closed = false;
  private depth = 0;
  private inString = false;
  private escaped = false;

  /** Returns the position after the value, or the chunk's end. */
  scan(bytes: Buffer, start: number): number {
    for (let position = start; position < bytes.length; position++) {
      const byte = bytes[position];
      if (this.escaped) this.escaped = false;
      else if (byte === Byte.Quote) this.inString = !this.inString;
      else if (this.inString) this.escaped = byte === Byte.Backslash;
      else if (byte === Byte.OpenBracket || byte === Byte.OpenBrace) this.depth++;
      else if (byte === Byte.CloseBracket || byte === Byte.CloseBrace) this.depth--;
      if (this.depth === 0 && !this.inString) {
        this.closed = true;
        return position + 1;
      }
    }
    return bytes.length;
  }
}

/** Moves past one value of any kind, and shows its bytes to `onPart`. */
export function* skipValue(scanner: Scanner, onPart?: (part: Buffer) => void): Parsing<void> {
  const first = yield* scanner.peek();
  if (first !== Byte.Quote && first !== Byte.OpenBracket && first !== Byte.OpenBrace) {
    const word = yield* scanner.word(JSON_WORD, 'a JSON value');
    onPart?.(Buffer.from(word));
    return;
  }
  for (const nesting = new Nesting(); !nesting.closed; ) {
    yield* scanner.need(1);
    const start = scanner.position;
    scanner.position = nesting.scan(scanner.bytes, start);
    onPart?.(scanner.bytes.subarray(start, scanner.position));
  }
}

export function* readValue(scanner: Scanner, what: string): Parsing<unknown> {
  const place = `${what} at byte ${scanner.offset}`;
  const parts: Buffer[] = [];
  let totalBytes = 0;
  yield* skipValue(scanner, (part) => {
    totalBytes += part.length;
    if (totalBytes > MAX_PARSED_BYTES) {
      throw new HeapFileError(`${place} does not end within ${formatSize(MAX_PARSED_BYTES)}.`);
    }
    parts.push(Buffer.from(part));
  });
  try {
    return JSON.parse(Buffer.concat(parts).toString());
  } catch (cause) {
    throw new HeapFileError(`the file is damaged: ${place} is not valid JSON.`, { cause });
  }
}
