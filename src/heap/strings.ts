import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';
import type { Ref } from '../base/ref.js';
import { checkType } from './checks.js';
import { hashBytes } from './map/hash.js';
import { Payloads } from './payloads.js';
import type { Store } from './store.js';
import { ObjectType } from './type.js';

// A string's first byte picks its encoding. Unlike UTF-8, both keep a lone surrogate.
const ENCODINGS = ['latin1', 'utf16le'] as const;
/** Up to this length, a loop compares faster than a call of `compare`. */
const SHORT_BYTES = 48;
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

  /** Returns the length in UTF-16 code units, as for a JavaScript string. */
  length(string: Ref): number {
    checkType(this.store, string, this.id, 'strings.length');
    const encoding = this.store.segmentOf(string)[this.payloads.start(string)];
    return (this.payloads.length(string) - 1) >>> encoding;
  }

  /** Compares two strings. A text has only one encoding, so equal texts have equal bytes. */
  equals(one: Ref, other: Ref): boolean {
    const { store, payloads } = this;
    checkType(store, one, this.id, 'strings.equals');
    checkType(store, other, this.id, 'strings.equals');
    const length = payloads.length(one);
    if (one === other || length !== payloads.length(other)) return one === other;
    if (length > SHORT_BYTES) return Buffer.compare(payloads.view(one), payloads.view(other)) === 0;
    const [these, those] = [store.segmentOf(one), store.segmentOf(other)];
    const [start, otherStart] = [payloads.start(one), payloads.start(other)];
    for (let i = 0; i < length; i++) if (these[start + i] !== those[otherStart + i]) return false;
    return true;
  }

  /** The hash is below 2^29, so it fits a small integer. Equal texts hash alike in every run. */
  hash(string: Ref): number {
    checkType(this.store, string, this.id, 'strings.hash');
    return this.seededHash(string, 0) >>> 1;
  }

  /** @internal */
  seededHash(string: Ref, seed: number): number {
    const start = this.payloads.start(string);
    const end = start + this.payloads.length(string);
    return hashBytes(this.store.segmentOf(string), start, end, seed);
  }
}
