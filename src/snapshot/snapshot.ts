import { constants } from 'node:buffer';
import { describe } from '../base/describe.js';
import { InvalidArgumentError, OutOfRangeError } from '../base/errors.js';
import { formatSize } from '../base/sizes.js';
import { graphOfImage } from '../collect/image-graph.js';
import type { HeapGraph } from '../graph/heap-graph.js';
import type { HeapCheckpoint } from '../heap/checkpoint.js';
import { Heap } from '../heap.js';
import { SnapshotError } from './errors.js';
import type { ByteRange, Frozen } from './frozen.js';
import type { Listing, Located } from './listing.js';
import { type Capturable, viewOf } from './region.js';

/** @internal */
export interface CapturedHeap {
  readonly checkpoint: HeapCheckpoint;
  /** Its ranges are frozen in order, from this index on. */
  readonly firstIndex: number;
  /** The lengths of its outline's, which the views lose when the heap closes. */
  readonly lengths: readonly number[];
}

const forgotten = new FinalizationRegistry<Frozen>((frozen) => frozen.release());

/** Buffers and heaps as they were at one instant. `snapshot.capture()` makes one. */
export class Snapshot implements Disposable {
  /** @internal */
  constructor(
    private readonly frozen: Frozen,
    private readonly listing: Listing,
    private readonly heaps: Map<Heap, CapturedHeap>,
  ) {
    forgotten.register(this, frozen, this);
  }

  get released(): boolean {
    return this.frozen.released;
  }

  /** The process that was made to hold the frozen bytes, or null if none was needed. */
  get clonePid(): number | null {
    return this.frozen.clonePid || null;
  }

  /** A new array with the buffer's bytes at the capture. */
  read(buffer: Capturable): Uint8Array {
    const { live, place } = this.locate(buffer);
    if (live.length > constants.MAX_LENGTH) {
      throw new OutOfRangeError(
        `A Uint8Array holds at most ${formatSize(constants.MAX_LENGTH)}, and this buffer has ` +
          `${live.length} bytes. Read it in parts, through smaller views.`,
      );
    }
    return this.frozen.read(place, new Uint8Array(live.length));
  }

  /** Exactly the bytes that differ from the capture, in order, counted from the view's start. */
  diff(buffer: Capturable): ByteRange[] {
    const { live, place } = this.locate(buffer);
    return this.frozen.diff(place, viewOf(live));
  }

  /**
   * Puts back one heap, or the bytes in one view's range and nowhere else. With no argument, it puts
   * back every listed buffer, and every captured heap that is still open.
   */
  restore(...only: [] | [target: Capturable | Heap]): void {
    this.frozen.checkHeld();
    const [target] = only;
    if (target instanceof Heap) {
      this.restoreHeap(target);
      return;
    }
    const located =
      only.length === 0 ? this.listing.locateAll() : [this.listing.locate(target as Capturable)];
    // A buffer that is detached or has shrunk throws before any is written.
    const views = located.map(({ live }) => viewOf(live));
    for (const [i, { place }] of located.entries()) this.frozen.restore(place, views[i]);
    if (only.length > 0) return;
    for (const heap of this.heaps.keys()) if (!heap.closed) this.restoreHeap(heap);
  }

  /** What was reachable in the heap at the capture. The graph outlives the snapshot and the heap. */
  async graph(heap: Heap): Promise<HeapGraph> {
    this.frozen.checkHeld();
    if (!(heap instanceof Heap)) {
      throw new InvalidArgumentError(`graph() takes a Heap, not ${describe(heap)}.`);
    }
    const captured = this.captureOf(heap);
    const bytes = captured.lengths.map((length, i) =>
      this.frozen.read({ index: captured.firstIndex + i, offset: 0 }, new Uint8Array(length)),
    );
    return graphOfImage(captured.checkpoint.outline.read(bytes));
  }

  /** Ends the clone and frees its memory. Calling it again does nothing. */
  release(): void {
    forgotten.unregister(this);
    this.frozen.release();
    this.listing.clear();
    this.heaps.clear();
  }

  [Symbol.dispose](): void {
    this.release();
  }

  private captureOf(heap: Heap): CapturedHeap {
    const captured = this.heaps.get(heap);
    if (captured !== undefined) return captured;
    throw new SnapshotError(
      'ERR_NOT_CAPTURED',
      'This heap was not captured. List it: snapshot.capture({ heaps: [heap] }).',
    );
  }

  private restoreHeap(heap: Heap): void {
    const { checkpoint, firstIndex, lengths } = this.captureOf(heap);
    // A clone that is gone already throws here, while the heap is still whole.
    const index = lengths.findIndex((length) => length > 0);
    if (index >= 0) this.frozen.read({ index: firstIndex + index, offset: 0 }, new Uint8Array(1));
    heap.restore(checkpoint, (range, offset, live) =>
      this.frozen.restore({ index: firstIndex + range, offset }, live),
    );
  }

  private locate(buffer: Capturable): Located {
    this.frozen.checkHeld();
    return this.listing.locate(buffer);
  }
}
