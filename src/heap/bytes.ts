import { isAnyArrayBuffer, isUint8Array } from 'node:util/types';
import { describe } from '../base/describe.js';
import { InvalidArgumentError, OutOfRangeError, ReleasedError } from '../base/errors.js';
import type { Ref } from '../base/ref.js';
import { checkIndex, checkLength, checkNumber, checkType } from './checks.js';
import { Payloads } from './payloads.js';
import type { RootTable } from './roots.js';
import type { Store } from './store.js';
import { ObjectType } from './type.js';

/** What bytes can be made from. Text is encoded as UTF-8. */
export type ByteSource = ArrayBufferView | ArrayBufferLike | string | readonly number[];

export interface Pin extends Disposable {
  /** The bytes themselves. Do not keep it past `release`: the memory is then reused. */
  readonly view: Uint8Array;
  readonly release: () => void;
}

const MOST_BYTES = 2 ** 32 - 1;

function bytesOf(data: ByteSource, use: string): Uint8Array {
  if (isUint8Array(data)) return data;
  if (ArrayBuffer.isView(data))
    return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (isAnyArrayBuffer(data)) return new Uint8Array(data);
  if (typeof data === 'string') return Buffer.from(data);
  if (Array.isArray(data) && data.every((byte) => byte === (byte & 0xff)))
    return Uint8Array.from(data);
  throw new InvalidArgumentError(
    `${use} needs a buffer, a view, text or an array of bytes, not ${describe(data)}.`,
  );
}

/** Mutable byte strings. They hold no refs, so a collection neither freezes nor scans them. */
export class ByteStrings extends ObjectType {
  /** @internal */
  pinCount = 0;
  private readonly payloads: Payloads;
  private readonly roots: RootTable;

  /** @internal */
  constructor(store: Store, roots: RootTable) {
    super(store, 'bytes');
    this.payloads = new Payloads(store, this);
    this.roots = roots;
    store.restorables.add(this);
  }

  /** Returns `length` new bytes, all zero. */
  alloc(length: number): Ref {
    checkLength(length, MOST_BYTES, 'bytes.alloc');
    return this.payloads.alloc(length, true);
  }

  from(data: ByteSource): Ref {
    const source = bytesOf(data, 'bytes.from');
    checkLength(source.length, MOST_BYTES, 'bytes.from');
    const bytes = this.payloads.alloc(source.length, false);
    this.put(bytes, source, 0);
    return bytes;
  }

  length(bytes: Ref): number {
    checkType(this.store, bytes, this.id, 'bytes.length');
    return this.payloads.length(bytes);
  }

  /** Returns one byte, from 0 to 255. */
  get(bytes: Ref, index: number): number {
    const offset = this.offsetOf(bytes, index, 'bytes.get');
    return this.store.segmentOf(bytes)[offset];
  }

  /** Sets one byte. The value wraps, as in a Uint8Array. */
  set(bytes: Ref, index: number, value: number): void {
    const offset = this.offsetOf(bytes, index, 'bytes.set');
    this.store.segmentOf(bytes)[offset] = checkNumber(value, 'bytes.set');
  }

  copy(bytes: Ref): Uint8Array {
    checkType(this.store, bytes, this.id, 'bytes.copy');
    return this.payloads.view(bytes).slice();
  }

  /** Writes all of `data` from offset `at`, or throws and writes nothing. */
  write(bytes: Ref, data: ByteSource, at = 0): void {
    checkType(this.store, bytes, this.id, 'bytes.write');
    const source = bytesOf(data, 'bytes.write');
    const length = this.payloads.length(bytes);
    if (!Number.isInteger(at) || at < 0 || at + source.length > length) {
      throw new OutOfRangeError(
        `bytes.write cannot put ${source.length} bytes at offset ${describe(at)} of ${length} bytes.`,
      );
    }
    this.put(bytes, source, at);
  }

  /** A view of the bytes without a copy. It is a root until it is released. */
  pin(bytes: Ref): Pin {
    checkType(this.store, bytes, this.id, 'bytes.pin');
    const view = this.payloads.lend(bytes);
    const root = this.roots.add(bytes);
    this.pinCount++;
    const release = (): void => {
      if (!root.isHeld) return;
      root.release();
      this.pinCount--;
    };
    return {
      get view(): Uint8Array {
        if (!root.isHeld) throw new ReleasedError('pin');
        return view;
      },
      release,
      [Symbol.dispose]: release,
    };
  }

  /** @internal */
  save(): () => void {
    const { pinCount } = this;
    return () => Object.assign(this, { pinCount });
  }

  private offsetOf(bytes: Ref, index: number, use: string): number {
    checkType(this.store, bytes, this.id, use);
    checkIndex(index, this.payloads.length(bytes), use);
    return this.payloads.start(bytes) + index;
  }

  private put(bytes: Ref, source: Uint8Array, at: number): void {
    // An empty view may be a detached one, which `set` refuses.
    if (source.length > 0) this.store.segmentOf(bytes).set(source, this.payloads.start(bytes) + at);
  }
}
