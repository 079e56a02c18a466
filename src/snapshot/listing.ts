// Which frozen bytes a user's buffer stands for. Buffers are known by identity: an address proves
// nothing, since a buffer made after the capture can have the address of one that has been freed.
import { SnapshotError } from './errors.js';
import type { FrozenPlace } from './frozen.js';
import { type Capturable, type Region, regionOf, type WasmMemory } from './region.js';

interface Entry {
  readonly index: number;
  readonly offset: number;
  readonly length: number;
}

export interface Located {
  readonly live: Region;
  readonly place: FrozenPlace;
}

export class Listing {
  private readonly byOwner = new WeakMap<ArrayBufferLike | WasmMemory, Entry[]>();
  /** What was itself listed keeps the length that it had, however it is resized. */
  private readonly listedLength = new WeakMap<Capturable, number>();
  /** Growing gives a memory a new buffer, which only the memory can vouch for. */
  private readonly memories = new Set<WasmMemory>();

  add(target: Capturable, { buffer, memory, offset, length }: Region, index: number): void {
    for (const owner of memory ? [buffer, memory] : [buffer]) {
      const entries = this.byOwner.get(owner) ?? [];
      entries.push({ index, offset, length });
      this.byOwner.set(owner, entries);
    }
    if (memory) this.memories.add(memory);
    // A wasm range is a plain object, which its user may since have pointed elsewhere.
    if (!memory || target === memory) this.listedLength.set(target, length);
  }

  locate(target: Capturable): Located {
    const region = regionOf(target);
    const live = { ...region, length: this.listedLength.get(target) ?? region.length };
    const entries = this.entriesFor(live.buffer);
    const end = live.offset + live.length;
    const entry = entries.find(
      ({ offset, length }) => offset <= live.offset && end <= offset + length,
    );
    if (entry) return { live, place: { index: entry.index, offset: live.offset - entry.offset } };
    const what =
      entries.length === 0
        ? 'This buffer was not captured.'
        : `Bytes ${live.offset} to ${end} of this view's buffer lie within no captured range.`;
    throw new SnapshotError(
      'ERR_NOT_CAPTURED',
      `${what} List it: snapshot.capture({ buffers: [buffer] }).`,
    );
  }

  clear(): void {
    this.memories.clear();
  }

  private entriesFor(buffer: ArrayBufferLike): Entry[] {
    const memory = [...this.memories].find((candidate) => candidate.buffer === buffer);
    const own = this.byOwner.get(buffer) ?? [];
    return memory ? own.concat(this.byOwner.get(memory) ?? []) : own;
  }
}
