// Reads JSON that comes in chunks, for files longer than any string. Faults are `FormatError`s.
import { describe } from '../base/describe.js';
import { FormatError, messageOf } from '../base/errors.js';
import { escapeControls } from '../base/terminal-text.js';
import { Byte, MOST_BYTES, tooLong, ValueTracker } from './json-limits.js';

/** A step of parsing. It yields when it needs input, and is resumed with a chunk or, at the end, null. */
export type Parsing<Result> = Generator<void, Result, Buffer | null>;

export function isSpace(byte: number): boolean {
  return byte === Byte.Newline || byte === Byte.Space || byte === Byte.Return || byte === Byte.Tab;
}

function endsWord(byte: number): boolean {
  return (
    isSpace(byte) || byte === Byte.Comma || byte === Byte.CloseBracket || byte === Byte.CloseBrace
  );
}

/** Whether `JSON.parse` got to the end of `text` before it failed. */
function isUnfinished(text: string): boolean {
  try {
    JSON.parse(text);
    return false;
  } catch (thrown) {
    const position = / JSON at position (\d+)/.exec(messageOf(thrown))?.[1];
    return Number(position) >= text.length || messageOf(thrown).startsWith('Unexpected end');
  }
}

/** A preamble may be this many times as long as a value that is parsed. */
const PREAMBLE_SCALE = 4;
const MAX_WORD_BYTES = 64;
const JSON_WORD = /^(true|false|null|-?\d[\d.e+-]*)$/i;
const BYTE_ORDER_MARK = Buffer.from('\ufeff');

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

  /** `format` completes "the file is not …". */
  constructor(private readonly format: string) {}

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

  *skipByteOrderMark(): Parsing<void> {
    yield* this.has(BYTE_ORDER_MARK.length);
    if (BYTE_ORDER_MARK.equals(this.bytes.subarray(0, BYTE_ORDER_MARK.length))) {
      this.position = BYTE_ORDER_MARK.length;
    }
  }

  /** The next byte that is not white space, left unread. */
  *peek(): Parsing<number> {
    const start = this.offset;
    do {
      for (; this.position < this.bytes.length; this.position++) {
        if (!isSpace(this.bytes[this.position])) return this.bytes[this.position];
      }
      if (this.offset - start > MOST_BYTES)
        throw new FormatError(`the white space at byte ${start} ${tooLong()}.`);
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

  /** Moves past one value of any size, and shows its bytes to `onPart`. */
  *skip(onPart?: (part: Buffer, tracker?: ValueTracker) => void): Parsing<void> {
    const first = yield* this.peek();
    if (first !== Byte.Quote && first !== Byte.OpenBracket && first !== Byte.OpenBrace) {
      const word = yield* this.word(JSON_WORD, 'a JSON value');
      return onPart?.(Buffer.from(word));
    }
    for (const tracker = new ValueTracker(); !tracker.closed; ) {
      if (this.position === this.bytes.length) yield* this.need(1);
      const start = this.position;
      this.position = tracker.scan(this.bytes, start);
      onPart?.(this.bytes.subarray(start, this.position), tracker);
    }
  }

  /** Skips a member that comes before any which the format knows, and so may be junk. */
  *skipPreamble(): Parsing<void> {
    yield* this.skip(() => {
      if (this.offset <= PREAMBLE_SCALE * MOST_BYTES) return;
      throw new FormatError(
        `the file is not ${this.format}: what comes before any known key ${tooLong(PREAMBLE_SCALE)}.`,
      );
    });
  }

  /** Parses one value, if it is within the limits. Errors call it `what`. */
  *value(what: string): Parsing<unknown> {
    const { offset } = this;
    const parts: Buffer[] = [];
    let text = '';
    try {
      yield* this.skip((part, tracker) => {
        const excess = tracker?.excess();
        if (excess) throw new FormatError(`${what} at byte ${offset} ${excess}.`);
        if (tracker?.closed === false) parts.push(Buffer.from(part));
        else text = (parts.length === 0 ? part : Buffer.concat([...parts, part])).toString();
      });
    } catch (thrown) {
      // A lost bracket also makes a value run on to the end of the file.
      if (!(thrown as FormatError).truncated || parts.length === 0) throw thrown;
      text = Buffer.concat(parts).toString();
      if (isUnfinished(text)) throw thrown;
    }
    try {
      return JSON.parse(text);
    } catch (cause) {
      // The parser quotes the file, control characters and all.
      const detail = escapeControls(messageOf(cause));
      throw new FormatError(`${what} at byte ${offset} is not valid JSON (${detail}).`);
    }
  }

  /** Reads an object. `readMember` gets each key and its offset, and must move past the value. */
  *object(readMember: (key: string, offset: number) => Parsing<void>): Parsing<void> {
    const scanner = this;
    yield* this.list(Byte.OpenBrace, function* () {
      const first = yield* scanner.peek();
      // Writers that print one member at a time leave a comma after the last.
      if (first === Byte.CloseBrace) return;
      if (first !== Byte.Quote) throw scanner.unexpected('a key');
      const { offset } = scanner;
      const key = (yield* scanner.value('the key')) as string;
      scanner.section = key;
      yield* scanner.expect(Byte.Colon);
      yield* readMember(key, offset);
    });
  }

  *end(): Parsing<void> {
    this.section = undefined;
    if ((yield* this.peek()) !== Byte.End) throw this.unexpected('the end of the file');
  }

  unexpected(wanted: string): FormatError {
    if (this.position === this.bytes.length) return this.truncated();
    const found = this.bytes.toString('utf8', this.position, this.position + 12);
    const fault = this.section === undefined ? `not ${this.format}` : 'damaged';
    return new FormatError(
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

  private truncated(): FormatError {
    const size = this.bytesBefore + this.bytes.length;
    return new FormatError(`the file is truncated: it ends at ${this.place(size)}.`, {
      truncated: true,
    });
  }

  private place(offset: number): string {
    return `byte ${offset}${this.section === undefined ? '' : `, in ${describe(this.section)}`}`;
  }
}
