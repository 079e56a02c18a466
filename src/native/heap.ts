import { loadAddon } from './addon.js';

export interface HeapHandle {
  readonly heapHandle: unique symbol;
}

/** A heap's mappings. native/collect/heap_memory.h says what each is for. */
export interface HeapBuffers {
  readonly handle: HeapHandle;
  /** The first object space. */
  readonly objects: ArrayBuffer;
  readonly roots: ArrayBuffer;
  /** In segments of 4 GiB, the most that one buffer holds. */
  readonly data: readonly ArrayBuffer[];
  readonly bitmaps: ArrayBuffer;
  readonly scan: ArrayBuffer;
  readonly marks: ArrayBuffer;
  readonly channel: ArrayBuffer;
}

/** How much of each part is in use. */
export type UsedSizes = readonly [
  roots: number,
  stack: number,
  pairWords: number,
  ...chunksBySpace: number[],
];

export const enum Release {
  Done,
  /** The mutator has more to do. */
  Working,
  /** Another thread or process has more to do. */
  Waiting,
}

export interface MarkReport {
  readonly pid: number;
  readonly threads: readonly { tid: number; cpuMs: number; worklistBytes: number }[];
  readonly markMs: number;
  /** How long ago the mark ended. */
  readonly ageMs: number;
  /** Negative if unknown. */
  readonly copiedBytes: number;
  readonly cloneBytes: number;
  readonly cloneCpuMs: number;
}

/** native/collect/backend.h gives the order of these calls. */
export interface NativeHeap {
  backendNames(): string[];
  /** Throws with the reason if this machine cannot run the back end. Returns its `handicap`. */
  probeBackend(name: string): string;
  /** `objectChunks` is the size of each object space. */
  openHeap(
    name: string,
    objectChunks: number,
    dataChunks: number,
    threads: number,
    split: boolean,
  ): HeapBuffers;
  /** A split space's share of the arena, or of the numbers. */
  spaceBuffer(heap: HeapHandle, space: number, numbers: boolean): ArrayBuffer;
  /** Another buffer over some chunks of the data space. */
  dataWindow(heap: HeapHandle, firstChunk: number, chunks: number): ArrayBuffer;
  /** Detaches the buffers, ends the marker and unmaps. `keepData` leaves those addresses valid. */
  closeHeap(heap: HeapHandle, buffers: ArrayBuffer[], keepData: boolean): void;

  /** Marks the live heap on this thread. */
  markInPlace(heap: HeapHandle, usedSizes: UsedSizes, cycle: number): void;
  /**
   * One step of a mark on this thread, which drops the last step's work unless it `resumes`.
   * Returns the size of the marker's worklist in bytes, or 0 once that is empty.
   */
  traceInPlace(
    heap: HeapHandle,
    usedSizes: UsedSizes,
    refs: Int32Array,
    resumes: boolean,
    budgetMs: number,
  ): number;
  /** True once a capture would be quick. This and `stopPreparing` may leave the pager held. */
  prepareCapture(heap: HeapHandle, usedSizes: UsedSizes): boolean;
  stopPreparing(heap: HeapHandle): void;
  captureHeap(heap: HeapHandle, usedSizes: UsedSizes, cycle: number): void;
  markerFailure(heap: HeapHandle): { code: string; message: string } | null;
  awaitMarker(heap: HeapHandle, cycle: number, timeoutMs: number): void;
  ringMarker(heap: HeapHandle): void;
  stopMarker(heap: HeapHandle): void;
  abandonMarker(heap: HeapHandle): void;
  releaseImage(heap: HeapHandle, budgetMs: number, hurry: boolean): Release;
  /** Valid once the image is released. */
  markReport(heap: HeapHandle): MarkReport;

  commitChunk(heap: HeapHandle, chunk: number): boolean;
  faultInChunk(heap: HeapHandle, chunk: number): void;
  discardChunk(heap: HeapHandle, chunk: number): void;

  resumePager(heap: HeapHandle): void;
  awaitPager(heap: HeapHandle): void;

  /** Why the back end is slower here than it could be, or ''. */
  handicap(heap: HeapHandle): string;
  /** 0 if there is no clone. */
  clonePid(heap: HeapHandle): number;
  /** 0 where the OS does not tell. */
  residentBytes(heap: HeapHandle): number;
  sleepMs(ms: number): void;
}

export const nativeHeap = (): NativeHeap => loadAddon<NativeHeap>();
