// A trace is an array of records, or an object with that array under "traceEvents".
import { describe } from '../../base/describe.js';
import { FormatError } from '../../base/errors.js';
import { Byte } from '../../formats/json-limits.js';
import { type Parsing, Scanner } from '../../formats/json-scanner.js';
import { type Chunks, textChunks } from '../../formats/text.js';
import { parseRecord, type TraceRecord } from './record.js';

const FORMS = 'a JSON array of events, or an object with a "traceEvents" array';
/** A key that starts before this offset is the first. */
const FIRST_KEY_BYTES = 8;

export class TraceParser {
  /** Why the records end early, if they do. */
  truncation: string | undefined;
  private readonly scanner = new Scanner('a trace');
  private readonly batch: TraceRecord[] = [];
  private last: TraceRecord | undefined;
  private hasEvents = false;

  constructor(private readonly bytes: Chunks) {}

  /** For messages: how far it has been read. */
  get place(): string {
    return this.last ? ` after event ${this.last.number} (${describe(this.last.name)})` : '';
  }

  async *records(): AsyncGenerator<TraceRecord[]> {
    const parser = this.parse();
    try {
      parser.next();
      for await (const chunk of textChunks(this.bytes)) {
        parser.next(chunk);
        yield this.batch.splice(0);
      }
      parser.next(null);
    } catch (thrown) {
      if (!(thrown instanceof FormatError && thrown.truncated && this.hasEvents)) throw thrown;
      this.truncation = thrown.message;
    }
    yield this.batch;
  }

  private *parse(): Parsing<void> {
    const { scanner } = this;
    yield* scanner.skipByteOrderMark();
    const first = yield* scanner.peek();
    if (first === Byte.End) throw new FormatError('the file is empty.');
    if (first !== Byte.OpenBrace) yield* this.events(FORMS);
    else yield* scanner.object((key, offset) => this.member(key, offset));
    if (!this.hasEvents) throw new FormatError(`there is no "traceEvents". A trace is ${FORMS}.`);
    yield* scanner.end();
  }

  private member(key: string, offset: number): Parsing<void> {
    if (key === 'snapshot' && offset < FIRST_KEY_BYTES)
      throw new FormatError(`its first bytes are those of a heap snapshot. A trace is ${FORMS}.`);
    if (key === 'traceEvents') return this.events();
    return this.hasEvents ? this.scanner.skip() : this.scanner.skipPreamble();
  }

  /** The format lets a bare array end in a comma, and lack its closing bracket. */
  private *events(wanted?: string): Parsing<void> {
    const { scanner } = this;
    const mayStayOpen = scanner.section === undefined;
    yield* scanner.expect(Byte.OpenBracket, wanted);
    scanner.section = 'traceEvents';
    this.hasEvents = true;
    for (let number = 1; ; number++) {
      const next = yield* scanner.peek();
      if (next === Byte.CloseBracket || next === Byte.End) break;
      const record = parseRecord(yield* scanner.value('the event'), number);
      if (record) this.batch.push(record);
      this.last = record ?? this.last;
      if (!(yield* scanner.take(Byte.Comma))) break;
    }
    if (mayStayOpen && (yield* scanner.peek()) === Byte.End) return;
    yield* scanner.expect(Byte.CloseBracket, "',' or ']'");
  }
}
