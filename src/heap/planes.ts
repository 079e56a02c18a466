// Where an object's words lie. native/collect/heap_memory.h has the map.
import { Layout } from '../base/layout.js';
import type { HeapMemory } from './memory.js';

/** Up to this length, a loop fills faster than a call of `fill`. */
const SHORT_RUN_WORDS = 64;

/** A stretch of memory that has `stride` words for each granule of an object space. */
export class Plane {
  readonly uints: Uint32Array;
  readonly doubles: Float64Array;

  /** An object's words start at `ref * stride + origin`, in 32-bit arithmetic. */
  constructor(
    readonly words: Int32Array,
    readonly stride: number,
    readonly origin: number,
  ) {
    this.uints = new Uint32Array(words.buffer);
    this.doubles = new Float64Array(words.buffer);
  }

  indexOf(ref: number): number {
    return (Math.imul(ref, this.stride) + this.origin) | 0;
  }

  fill(firstRef: number, endRef: number, value: number): void {
    const { words } = this;
    const start = this.indexOf(firstRef);
    const end = this.indexOf(endRef);
    if (end - start > SHORT_RUN_WORDS) words.fill(value, start, end);
    else for (let word = start; word < end; word++) words[word] = value;
  }
}

/** The planes of one object space. */
export interface Planes {
  /** The plane that is frozen and scanned, or null without refs. Inline, it has the numbers too. */
  readonly refs: Plane | null;
  /** The planes of numbers, in the order of filling. The last is the spill, which few need. */
  readonly numbers: readonly Plane[];
}

export function openPlanes(memory: HeapMemory, space: number): Planes {
  const spaceGranules = (memory.objectChunks * Layout.ChunkBytes) / Layout.GranuleBytes;
  const plane = (words: Int32Array, stride: number, strideBefore: number): Plane =>
    new Plane(words, stride, (spaceGranules * (strideBefore - space * stride)) | 0);
  const open = (part: 'refs' | 'numbers') => new Int32Array(memory.spaceBuffer(space, part));

  const refStride = Layout.GranuleWords - space;
  const refs =
    refStride > 0 ? plane(space === 0 ? memory.words : open('refs'), refStride, 0) : null;
  if (!memory.split) return { refs, numbers: [] };
  const words = open('numbers');
  const numbers = space > 0 ? [plane(words, space, 0)] : [];
  return { refs, numbers: refs === null ? numbers : [...numbers, plane(words, 1, space)] };
}
