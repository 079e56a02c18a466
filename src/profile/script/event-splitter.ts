// Cuts the text of each event out of a trace, holding no more than one event at a time.
//
// A trace is an array of events, or an object with that array under "traceEvents". The format lets a
// bare array lack its closing bracket, so that a program which dies still leaves a trace.
import { describe } from '../../base/describe.js';
import { ValueScanner } from './value-scanner.js';

/** What comes next. The places `key`, `member` and `event` may also hold a closing bracket. */
type Place = 'start' | 'key' | 'colon' | 'member' | 'afterMember' | 'event' | 'afterEvent' | 'end';

const NOT_SPACE = /[^ \n\r\t]/g;
const LONGEST_EVENT_CHARS = 256 * 1024 * 1024;
const FORMS = 'A trace is a JSON array of events, or an object with a "traceEvents" array';

/** Throws SyntaxError. */
export class EventSplitter {
  #place: Place = 'start';
  #inObject = false;
  #foundEvents = false;
  #key = '';
  readonly #scanner = new ValueScanner();
  /** The value being scanned, as far as it has come. Members are skipped, and stay empty. */
  #value: string | undefined;

  constructor(private readonly onEvent: (json: string) => void) {}

  /** The beginning of an event that has not ended yet. */
  get openEvent(): string | undefined {
    return this.#place === 'event' ? this.#value : undefined;
  }

  push(text: string): void {
    for (let at = 0; at < text.length; ) {
      if (this.#value !== undefined) {
        at = this.#scanValue(text, at);
        continue;
      }
      NOT_SPACE.lastIndex = at;
      if (!NOT_SPACE.test(text)) return;
      at = NOT_SPACE.lastIndex - 1;
      const next = this.#placeAfter(text[at]);
      if (next === undefined) this.#value = '';
      else [this.#place, at] = [next, at + 1];
    }
  }

  finish(): void {
    if (this.#place === 'start') throw new SyntaxError('the file is empty');
    if (this.#value !== undefined || (this.#inObject && this.#place !== 'end')) {
      throw new SyntaxError('the file is cut short');
    }
    if (!this.#foundEvents) throw new SyntaxError(`there is no "traceEvents". ${FORMS}`);
  }

  /** Undefined if `char` begins a value. */
  #placeAfter(char: string): Place | undefined {
    const place = this.#place;
    const opensEvents = place === 'start' || (place === 'member' && this.#key === '"traceEvents"');
    if (opensEvents && char === '[') {
      this.#foundEvents = true;
      return 'event';
    }
    if (place === 'start' && char === '{') {
      this.#inObject = true;
      return 'key';
    }
    if (char === ']' && (place === 'event' || place === 'afterEvent')) {
      return this.#inObject ? 'afterMember' : 'end';
    }
    if (char === '}' && (place === 'key' || place === 'afterMember')) return 'end';
    if (char === ',' && place === 'afterEvent') return 'event';
    if (char === ',' && place === 'afterMember') return 'key';
    if (char === ':' && place === 'colon') return 'member';
    if (char === '"' && place === 'key') return undefined;
    const takesValue = place === 'event' || (place === 'member' && !opensEvents);
    if (takesValue && !',:]}'.includes(char)) return undefined;
    throw new SyntaxError(
      `${describe(char)} is out of place${this.#foundEvents ? '' : `. ${FORMS}`}`,
    );
  }

  #scanValue(text: string, from: number): number {
    const end = this.#scanner.scan(text, from);
    const stop = end < 0 ? text.length : end;
    const value = this.#place === 'member' ? '' : this.#value + text.slice(from, stop);
    if (value.length > LONGEST_EVENT_CHARS) throw new SyntaxError('a value is longer than 256 MiB');
    this.#value = value;
    if (end < 0) return stop;

    if (this.#place === 'event') {
      this.onEvent(value);
      this.#place = 'afterEvent';
    } else if (this.#place === 'key') [this.#key, this.#place] = [value, 'colon'];
    else this.#place = 'afterMember';
    this.#value = undefined;
    return stop;
  }
}
