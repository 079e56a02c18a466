// From whatever a user passes as a buffer to a range of one ArrayBuffer.
import { types } from 'node:util';
import { describe } from '../base/describe.js';
import { InvalidArgumentError, OutOfRangeError } from '../base/errors.js';
import { checkOptionNames } from '../base/names.js';
import { isHeapBuffer } from '../heap/memory.js';
import { SnapshotError } from './errors.js';

/** A `WebAssembly.Memory`, named without the DOM's types. */
export interface WasmMemory {
  readonly buffer: ArrayBufferLike;
  grow(pages: number): number;
}

/** Part of a wasm memory. Unlike a view, it survives `grow`. */
export interface WasmRange {
  readonly memory: WasmMemory;
  /** Default: 0. */
  readonly offset?: number;
  /** Default: the rest of the memory. */
  readonly length?: number;
}

export type Capturable = ArrayBufferView | ArrayBufferLike | WasmMemory | WasmRange;

export interface Region {
  readonly buffer: ArrayBufferLike;
  readonly offset: number;
  readonly length: number;
  readonly memory?: WasmMemory;
}

// By tag and not by class, since a test runner may have made it in another context.
export const isWasmMemory = (value: unknown): value is WasmMemory =>
  Object.prototype.toString.call(value) === '[object WebAssembly.Memory]';

function checkUsable(buffer: ArrayBufferLike): void {
  if (isHeapBuffer(buffer)) {
    throw new InvalidArgumentError(
      'A snapshot takes no view into a forkmark heap, whose collector may reuse those bytes. ' +
        'Capture the heap with { heaps: [heap] }, or keep a copy from heap.bytes.copy().',
    );
  }
  try {
    // Node 20 has no `detached` property.
    new DataView(buffer, 0, 0);
  } catch {
    throw new SnapshotError(
      'ERR_DETACHED',
      'This buffer is detached: it was transferred, or its WebAssembly.Memory grew. ' +
        'For wasm, pass the memory or { memory, offset, length }, which survive grow().',
    );
  }
}

function regionOfView(view: ArrayBufferView): Region {
  checkUsable(view.buffer);
  try {
    // A typed array past the end of its buffer reads as empty, and only its methods throw.
    if (types.isTypedArray(view)) Uint8Array.prototype.keys.call(view);
    return { buffer: view.buffer, offset: view.byteOffset, length: view.byteLength };
  } catch {
    throw new OutOfRangeError('This view lies past the end of its buffer, which has shrunk.');
  }
}

function checkByteCount(name: string, value: unknown): void {
  if (Number.isSafeInteger(value) && (value as number) >= 0) return;
  throw new InvalidArgumentError(
    `A wasm range's ${name} must be a whole number of bytes, not ${describe(value)}.`,
  );
}

function regionOfWasm(range: WasmRange): Region {
  checkOptionNames('wasm range', range, ['memory', 'offset', 'length']);
  const { memory, offset = 0 } = range;
  const { buffer } = memory;
  checkByteCount('offset', offset);
  const { length = Math.max(0, buffer.byteLength - offset) } = range;
  checkByteCount('length', length);
  if (offset + length > buffer.byteLength) {
    throw new OutOfRangeError(
      `Bytes ${offset} to ${offset + length} are outside this wasm memory of ${buffer.byteLength}.`,
    );
  }
  return { buffer, offset, length, memory };
}

/** Where `target` lies now. Throws if it is no buffer, or cannot be used. */
export function regionOf(target: unknown): Region {
  if (ArrayBuffer.isView(target)) return regionOfView(target);
  if (types.isAnyArrayBuffer(target)) {
    checkUsable(target);
    return { buffer: target, offset: 0, length: target.byteLength };
  }
  if (isWasmMemory(target)) return regionOfWasm({ memory: target });
  if (isWasmMemory((target as WasmRange | null)?.memory)) return regionOfWasm(target as WasmRange);
  throw new InvalidArgumentError(
    'Expected a Buffer, a typed array, a DataView, an ArrayBuffer, a WebAssembly.Memory or ' +
      `{ memory, offset, length }, not ${describe(target)}.`,
  );
}

/** Throws if the region, which may date from a capture, is no longer all there. */
export function viewOf({ buffer, offset, length }: Region): DataView {
  if (offset + length <= buffer.byteLength) return new DataView(buffer, offset, length);
  throw new OutOfRangeError(
    `This buffer has shrunk to ${buffer.byteLength} bytes since the capture. ` +
      `Resize it to ${offset + length}, or pass a view of what is left.`,
  );
}
