import { messageOf, UnsupportedError } from '../base/errors.js';
import { Layout } from '../base/layout.js';
import { formatSize, GiB } from '../base/sizes.js';
import { type HeapHandle, nativeHeap } from '../native/heap.js';

/** The size of a segment, which is the most that one ArrayBuffer holds. */
export const SEGMENT_BYTES = 4 * GiB;
export const MAX_OBJECT_SPACE_BYTES = SEGMENT_BYTES;
export const MAX_DATA_SPACE_BYTES = 4 * SEGMENT_BYTES;

const heapBuffers = new WeakSet<ArrayBufferLike>();

/** Whether the buffer is, or was, part of a heap. */
export function isHeapBuffer(buffer: ArrayBufferLike): boolean {
  return heapBuffers.has(buffer);
}

export const HEAP_LAYOUTS = ['inline', 'split'] as const;
/** Where a shape's numbers lie: beside its refs, or apart from them. */
export type HeapLayout = (typeof HEAP_LAYOUTS)[number];

export interface MemoryOptions {
  readonly limitBytes: number;
  readonly layout: HeapLayout;
  readonly markThreads: number;
}

/** Every ref, and the one after the last, must be a positive 32-bit integer. */
const MOST_CHUNKS = (2 ** 31 * Layout.GranuleBytes) / Layout.ChunkBytes - 1;

/** A space spans twice the limit: addresses are free, and large objects need a run of blocks. */
function chunksFor(limitBytes: number, mostBytes: number): number {
  return Math.ceil(Math.min(2 * limitBytes, mostBytes) / Layout.ChunkBytes);
}

/** A heap's native memory as typed arrays. After `close` they are all empty. */
export class HeapMemory {
  readonly native = nativeHeap();
  readonly handle: HeapHandle;
  readonly split: boolean;
  readonly objectSpaces: number;
  /** The size of each object space, in chunks. */
  readonly objectChunks: number;
  readonly dataChunks: number;

  /** The first object space, which holds the arrays. */
  readonly words: Int32Array;
  readonly rootTable: Int32Array;
  readonly rootStack: Int32Array;
  readonly pairs: Int32Array;
  readonly data: readonly Buffer[];

  // Each bitmap has a bit for each granule. An object's bit is that of its first granule.
  readonly allocated: Int32Array;
  /** The objects that survive without a mark: those allocated or logged since the capture. */
  readonly spared: Int32Array;
  readonly marks: Int32Array;

  readonly scan: Uint16Array;
  readonly channel: Int32Array;

  unmapped = false;

  /** graph/reservations.ts finds these in a V8 snapshot, by name. */
  private readonly buffers: ArrayBuffer[];
  /** The buffers behind lent views, by their first and last chunk. */
  private readonly windows = new Map<number, ArrayBuffer>();
  private transferred = false;

  constructor(backend: string, options: MemoryOptions) {
    const { limitBytes, layout } = options;
    const chunks = chunksFor(limitBytes, MAX_OBJECT_SPACE_BYTES);
    this.split = layout === 'split';
    this.objectSpaces = this.split ? Layout.SplitSpaces : 1;
    // The marker finds a ref's space with a shift.
    this.objectChunks = this.split
      ? 2 ** Math.max(Math.ceil(Math.log2(chunks)), Layout.SplitChunkShift - Layout.ChunkShift)
      : chunks;
    this.dataChunks = Math.min(
      chunksFor(limitBytes, MAX_DATA_SPACE_BYTES),
      MOST_CHUNKS - this.objectSpaces * this.objectChunks,
    );
    const { handle, data, ...buffers } = this.reserve(backend, options);
    this.handle = handle;
    this.buffers = [...Object.values(buffers), ...data];
    for (const buffer of this.buffers) heapBuffers.add(buffer);

    this.words = new Int32Array(buffers.objects);
    this.rootTable = new Int32Array(buffers.roots, 0, Layout.RootSlots);
    this.rootStack = new Int32Array(buffers.roots, this.rootTable.byteLength, Layout.RootSlots);
    this.pairs = new Int32Array(buffers.roots, 2 * this.rootTable.byteLength);
    this.data = data.map((segment) => Buffer.from(segment));
    this.marks = new Int32Array(buffers.marks);
    this.allocated = new Int32Array(buffers.bitmaps, 0, this.marks.length);
    this.spared = new Int32Array(buffers.bitmaps, this.marks.byteLength);
    this.scan = new Uint16Array(buffers.scan);
    this.channel = new Int32Array(buffers.channel);
  }

  private reserve(backend: string, { limitBytes, markThreads }: MemoryOptions) {
    try {
      return this.native.openHeap(
        backend,
        this.objectChunks,
        this.dataChunks,
        markThreads,
        this.split,
      );
    } catch (cause) {
      throw new UnsupportedError(
        `The OS refused the address space for a heap of ${formatSize(limitBytes)}: ${messageOf(cause)}.`,
        { cause },
      );
    }
  }

  /** A split space's refs or numbers. Made on demand, since each such buffer costs a V8 collection. */
  spaceBuffer(space: number, part: 'refs' | 'numbers'): ArrayBuffer {
    const buffer = this.native.spaceBuffer(this.handle, space, part === 'numbers');
    this.buffers.push(buffer);
    heapBuffers.add(buffer);
    return buffer;
  }

  /** The whole process's resident memory, with shared pages counted once. */
  residentBytes(): number {
    return this.native.residentBytes(this.handle) || process.memoryUsage.rss();
  }

  /**
   * A view of the data space that is safe to give away. Its buffer spans only the chunks that it
   * touches, and whoever transfers that buffer (a byte stream does) leaves the heap's own whole.
   */
  lend(offset: number, length: number): Uint8Array {
    const first = Math.floor(offset / Layout.ChunkBytes);
    const last = Math.floor((offset + Math.max(length, 1) - 1) / Layout.ChunkBytes);
    const key = first * this.dataChunks + last;
    let window = this.windows.get(key);
    if (window === undefined || window.byteLength === 0) {
      this.transferred ||= window !== undefined;
      window = this.native.dataWindow(this.handle, first, last - first + 1);
      this.windows.set(key, window);
      heapBuffers.add(window);
    }
    return new Uint8Array(window, offset % Layout.ChunkBytes, length);
  }

  /** Returns every buffer over the heap. The user may have transferred some, detaching them. */
  allBuffers(): ArrayBuffer[] {
    return [...this.buffers, ...this.windows.values()];
  }

  /** Unmaps the heap. `stillLent` says that I/O may be under way in a pinned view. */
  close(stillLent: boolean): void {
    const buffers = this.allBuffers();
    const attached = buffers.filter((buffer) => buffer.byteLength > 0);
    // A transferred buffer lives on out of our reach, so its addresses must stay valid.
    this.transferred ||= attached.length < buffers.length;
    this.native.closeHeap(this.handle, attached, stillLent || this.transferred);
    this.unmapped = true;
  }
}
