// Which frozen bytes a user's buffer stands for. Buffers are known by identity: an address proves
// nothing, since a buffer made after the capture can have the address of one that has been freed.
import { SnapshotError } from './errors.js';
import type { FrozenPlace } from './frozen.js';
import {
  type Capturable,
  type Region,
  regionOf,
  type WasmMemory,
  type WasmRange,
} from './region.js';

interface Entry {
  readonly index: number;
  readonly offset: number;
  readonly length: number;
  /** The length of the whole buffer at the capture. */
  readonly bufferBytes: number;
}

export interface Located {
  readonly live: Region;
  readonly place: FrozenPlace;
}

function whyNotCaptured({ offset, length }: Region, entries: readonly Entry[]): string {
  const listIt = 'List it: snapshot.capture({ buffers: [buffer] }).';
  if (entries.length === 0) return `This buffer was not captured. ${listIt}`;
  const { bufferBytes } = entries[0];
  const end = offset + length;
  if (end > bufferBytes) {
    return (
      `This buffer had ${bufferBytes} bytes at the capture, and has grown to ${end} or more. ` +
      'Pass what was listed, or a view of the bytes that it had.'
    );
  }
  return `Bytes ${offset} to ${end} of this view's buffer lie within no captured range. ${listIt}`;
}

export class Listing {
  private readonly byOwner = new WeakMap<ArrayBufferLike | WasmMemory, Entry[]>();
  /** What was itself listed keeps the range that it had, however it is resized. */
  private readonly listed = new WeakMap<Capturable, Entry>();
  /** Growing gives a memory a new buffer, which only the memory can vouch for. */
  private readonly memories = new Set<WasmMemory>();
  private readonly owners = new Map<Entry, ArrayBufferLike | WasmMemory>();

  add(target: Capturable, { buffer, memory, offset, length }: Region, index: number): void {
    const entry = { index, offset, length, bufferBytes: buffer.byteLength };
    for (const owner of memory ? [buffer, memory] : [buffer]) {
      const entries = this.byOwner.get(owner) ?? [];
      entries.push(entry);
      this.byOwner.set(owner, entries);
    }
    this.owners.set(entry, memory ?? buffer);
    // A wasm range is a plain object, which its user may since have pointed elsewhere.
    if (memory) this.memories.add(memory);
    else this.listed.set(target, entry);
  }

  locate(target: Capturable): Located {
    const live = this.liveRegion(target);
    const entries = this.entriesFor(live.buffer);
    const end = live.offset + live.length;
    const entry = entries.find(
      ({ offset, length }) => offset <= live.offset && end <= offset + length,
    );
    if (entry) return { live, place: { index: entry.index, offset: live.offset - entry.offset } };
    throw new SnapshotError('ERR_NOT_CAPTURED', whyNotCaptured(live, entries));
  }

  /** Every listed range, as long as it was at the capture. */
  locateAll(): Located[] {
    return Array.from(this.owners, ([{ index, offset, length }, owner]) => ({
      live: { ...regionOf(owner), offset, length },
      place: { index, offset: 0 },
    }));
  }

  clear(): void {
    this.owners.clear();
    this.memories.clear();
  }

  private liveRegion(target: Capturable): Region {
    const entry = this.listed.get(target);
    if (entry === undefined) return this.withoutGrowth(target, regionOf(target));
    // A view no longer tells its own range once its buffer has shrunk past it.
    const whole = regionOf(ArrayBuffer.isView(target) ? target.buffer : target);
    return { ...whole, offset: entry.offset, length: entry.length };
  }

  /** A wasm memory, or a range with no length, ends where the memory did at the capture. */
  private withoutGrowth(target: Capturable, region: Region): Region {
    if (!region.memory || (target as WasmRange).length !== undefined) return region;
    const end = this.byOwner.get(region.memory)?.[0].bufferBytes;
    if (end === undefined || end < region.offset) return region;
    return { ...region, length: end - region.offset };
  }

  private entriesFor(buffer: ArrayBufferLike): Entry[] {
    const memory = [...this.memories].find((candidate) => candidate.buffer === buffer);
    const own = this.byOwner.get(buffer) ?? [];
    return memory ? own.concat(this.byOwner.get(memory) ?? []) : own;
  }
}
