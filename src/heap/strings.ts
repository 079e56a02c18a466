import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';
import type { Ref } from '../base/ref.js';
import { checkType } from './checks.js';
import { Payloads } from './payloads.js';
import type { Store } from './store.js';
import { ObjectType } from './type.js';

// The first byte picks one. Both keep every code unit, a lone surrogate too, which UTF-8 would not.
const ENCODINGS = ['latin1', 'utf16le'] as const;
const BEYOND_LATIN1 = /[\u0100-\uffff]/;

/** Immutable text. Like bytes, it lives in the data space. */
export class Strings extends ObjectType {
  private readonly payloads: Payloads;

  /** @internal */
  constructor(store: Store) {
    super(store, 'string');
    this.payloads = new Payloads(store, this);
  }

  from(text: string): Ref {
    if (typeof text !== 'string') {
      throw new InvalidArgumentError(`strings.from needs a string, not ${describe(text)}.`);
    }
    const encoding = BEYOND_LATIN1.test(text) ? 1 : 0;
    const length = text.length << encoding;
    const string = this.payloads.alloc(1 + length, false);
    const segment = this.store.segmentOf(string);
    const start = this.payloads.start(string);
    segment[start] = encoding;
    segment.write(text, start + 1, length, ENCODINGS[encoding]);
    return string;
  }

  get(string: Ref): string {
    checkType(this.store, string, this.id, 'strings.get');
    const segment = this.store.segmentOf(string);
    const start = this.payloads.start(string);
    const end = start + this.payloads.length(string);
    return segment.toString(ENCODINGS[segment[start]], start + 1, end);
  }
}
