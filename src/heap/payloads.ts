import { Layout } from '../base/layout.js';
import type { Ref } from '../base/ref.js';
import { SizeClasses } from './size-classes.js';
import type { Restorable, Store } from './store.js';
import type { ObjectType } from './type.js';

const HEADER_BYTES = 4;
/** From this slot size on the length is in a side table, so a power of two fills its slot. */
const HEADERLESS_BYTES = 1024;
const HEADERLESS_SHIFT = Math.log2(HEADERLESS_BYTES) - Layout.GranuleShift;

/** The objects of one type in the data space: where their bytes are, and how many. */
export class Payloads implements Restorable {
  private readonly classes: SizeClasses;
  private readonly firstRef: number;
  /** Headerless objects' lengths, by KiB of the data space. Unwritten pages take no memory. */
  private lengths: Uint32Array | undefined;

  constructor(
    private readonly store: Store,
    type: ObjectType,
  ) {
    this.classes = new SizeClasses(store, type, store.data, 0, 0);
    this.firstRef = store.data.firstBlock << Layout.BlockShift;
    store.restorables.add(this);
  }

  alloc(length: number, zero: boolean): Ref {
    const bytes =
      length + HEADER_BYTES < HEADERLESS_BYTES
        ? length + HEADER_BYTES
        : Math.max(length, HEADERLESS_BYTES);
    const ref = this.classes.alloc(bytes, zero);
    if (this.hasHeader(ref)) {
      this.store.segmentOf(ref).writeUInt32LE(length, this.store.offsetOf(ref));
    } else {
      this.lengths ??= new Uint32Array(
        (this.store.data.chunkCount * Layout.ChunkBytes) / HEADERLESS_BYTES,
      );
      this.lengths[(ref - this.firstRef) >>> HEADERLESS_SHIFT] = length;
    }
    return ref;
  }

  length(ref: Ref): number {
    if (this.hasHeader(ref))
      return this.store.segmentOf(ref).readUInt32LE(this.store.offsetOf(ref));
    return this.lengths?.[(ref - this.firstRef) >>> HEADERLESS_SHIFT] ?? 0;
  }

  /** Where the bytes start in `store.segmentOf(ref)`. */
  start(ref: Ref): number {
    return this.store.offsetOf(ref) + (this.hasHeader(ref) ? HEADER_BYTES : 0);
  }

  view(ref: Ref): Uint8Array {
    return new Uint8Array(this.store.segmentOf(ref).buffer, this.start(ref), this.length(ref));
  }

  /** Returns a view that is safe to give to users, unlike that of `view`. */
  lend(ref: Ref): Uint8Array {
    const header = this.hasHeader(ref) ? HEADER_BYTES : 0;
    return this.store.memory.lend(
      (ref - this.firstRef) * Layout.GranuleBytes + header,
      this.length(ref),
    );
  }

  save(): () => void {
    const endRef = this.store.data.endBlock << Layout.BlockShift;
    const saved = this.lengths?.slice(0, (endRef - this.firstRef) >>> HEADERLESS_SHIFT) ?? [];
    return () => this.lengths?.set(saved);
  }

  private hasHeader(ref: Ref): boolean {
    return this.store.poolOf(ref >>> Layout.BlockShift).slotBytes < HEADERLESS_BYTES;
  }
}
