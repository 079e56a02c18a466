import { describe } from '../../base/describe.js';
import { HeapFileError } from '../errors.js';

/** A step of parsing. It yields when it needs input, and is resumed with a chunk or, at the end, null. */
export type Parsing<Result> = Generator<void, Result, Buffer | null>;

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

export function isSpace(byte: number): boolean {
  return byte === Byte.Newline || byte === Byte.Space || byte === Byte.Return || byte === Byte.Tab;
}

function endsWord(byte: number): boolean {
  return (
    isSpace(byte) || byte === Byte.Comma || byte === Byte.CloseBracket || byte === Byte.CloseBrace
  );
}

const MAX_WORD_BYTES = 64;

/** A position in a stream of JSON, of which it holds one chunk. */
export class Scanner {
  /** Overwritten when more input arrives. */
  bytes: Buffer = Buffer.alloc(0);
  position = 0;
  /** The top-level key being read, for error messages. */
  section: string | undefined;
  private window = Buffer.alloc(0);
  private bytesBefore = 0;
  private ended = false;

  /** From the start of the text. */
  get offset(): number {
    return this.bytesBefore + this.position;
  }

  /** Waits until `count` bytes are unread. False if the input ends first. */
  *has(count: number): Parsing<boolean> {
    while (this.bytes.length - this.position < count) {
      const chunk = this.ended ? null : yield;
      this.ended = chunk === null;
      if (chunk === null) return false;
      this.append(chunk);
    }
    return true;
  }

  *need(count: number): Parsing<void> {
    if (!(yield* this.has(count))) throw this.truncated();
  }

  /** The next byte that is not white space, left unread. */
  *peek(): Parsing<number> {
    do {
      for (; this.position < this.bytes.length; this.position++) {
        if (!isSpace(this.bytes[this.position])) return this.bytes[this.position];
      }
    } while (yield* this.has(1));
    return Byte.End;
  }

  *take(byte: Byte): Parsing<boolean> {
    if ((yield* this.peek()) !== byte) return false;
    this.position++;
    return true;
  }

  *expect(byte: Byte, wanted = `'${String.fromCharCode(byte)}'`): Parsing<void> {
    if (!(yield* this.take(byte))) throw this.unexpected(wanted);
  }

  /** Reads an array or an object. `readItems` reads one item or more, but not the comma after. */
  *list(open: Byte.OpenBracket | Byte.OpenBrace, readItems: () => Parsing<void>): Parsing<void> {
    const close = open === Byte.OpenBracket ? Byte.CloseBracket : Byte.CloseBrace;
    yield* this.expect(open);
    if (yield* this.take(close)) return;
    do yield* readItems();
    while (yield* this.take(Byte.Comma));
    yield* this.expect(close, `',' or '${String.fromCharCode(close)}'`);
  }

  /** Reads a number, `true`, `false` or `null`, provided that it matches `pattern`. */
  *word(pattern: RegExp, wanted: string): Parsing<string> {
    yield* this.peek();
    const nearEnd = !(yield* this.has(MAX_WORD_BYTES));
    const ahead = this.bytes.subarray(this.position, this.position + MAX_WORD_BYTES);
    const length = ahead.findIndex(endsWord);
    if (length < 0 && nearEnd) throw this.truncated();
    const word = ahead.toString('latin1', 0, Math.max(length, 0));
    if (!pattern.test(word)) throw this.unexpected(wanted);
    this.position += length;
    return word;
  }

  unexpected(wanted: string): HeapFileError {
    if (this.position === this.bytes.length) return this.truncated();
    const found = this.bytes.toString('utf8', this.position, this.position + 12);
    const fault = this.section === undefined ? 'not a heap snapshot' : 'damaged';
    return new HeapFileError(
      `the file is ${fault}: expected ${wanted} but found ${describe(found)} at ${this.place(this.offset)}.`,
    );
  }

  private append(chunk: Buffer): void {
    const unread = this.bytes.subarray(this.position);
    const length = unread.length + chunk.length;
    if (length > this.window.length) this.window = Buffer.allocUnsafeSlow(length * 2);
    this.window.set(unread);
    this.window.set(chunk, unread.length);
    this.bytes = this.window.subarray(0, length);
    this.bytesBefore += this.position;
    this.position = 0;
  }

  private truncated(): HeapFileError {
    const size = this.bytesBefore + this.bytes.length;
    return new HeapFileError(`the file is truncated: it ends at ${this.place(size)}.`);
  }

  private place(offset: number): string {
    return `byte ${offset}${this.section === undefined ? '' : `, in ${describe(this.section)}`}`;
  }
}
