import { performance } from 'node:perf_hooks';
import { Layout, Scan } from '../../base/layout.js';
import type { Ref } from '../../base/ref.js';
import { hasBit } from '../../heap/bits.js';
import { isObject } from '../../heap/checks.js';
import type { Plane } from '../../heap/planes.js';
import type { Store } from '../../heap/store.js';
import type { CollectedHeap } from '../cycle.js';

/** The refs that go to the native marker in one call. It takes a block's worth at most. */
const BATCH = 1024;

/** Reads and marks the live heap on the mutator's thread, a little at a time. */
export class SteppedMarks {
  /** Counts the objects marked and scanned, and the calls of the native marker, in this cycle. */
  work = 0;
  worklistBytes = 0;
  private readonly store: Store;
  /** The objects that the native marker has yet to be given. */
  private readonly queue: number[] = [];
  private readonly batch = new Int32Array(BATCH);
  /** Whether the native marker has work left from its last step. */
  private isMidway = false;

  constructor(private readonly heap: CollectedHeap) {
    this.store = heap.store;
  }

  reset(): void {
    this.work = 0;
    this.worklistBytes = 0;
    this.queue.length = 0;
    this.isMidway = false;
  }

  mark(ref: Ref): boolean {
    const { marks } = this.store.memory;
    if (!isObject(this.store, ref) || hasBit(marks, ref)) return false;
    marks[ref >>> 5] |= 1 << ref;
    this.work++;
    return true;
  }

  /** Marks an object for the heap's own sake, and has it traced before the mark is complete. */
  shade(ref: number): void {
    if (hasBit(this.store.memory.marks, ref)) return;
    this.queue.push(ref);
    this.mark(ref as Ref);
  }

  forEachRoot(visit: (ref: Ref) => void): void {
    const { rootTable, rootStack } = this.store.memory;
    const [roots, height] = this.heap.usedSizes();
    visitObjects(rootTable, 0, roots, visit);
    visitObjects(rootStack, 0, height, visit);
  }

  forEachRef(holder: Ref, visit: (ref: Ref) => void): void {
    if (!isObject(this.store, holder)) return;
    this.work++;
    const { scan, space } = this.store.poolOf(holder >>> Layout.BlockShift);
    if (scan === 0) return;
    const plane = space.planes.refs as Plane;
    const start = plane.indexOf(holder);
    if (scan < Scan.SmallArray) visitObjects(plane.words, start, scan, visit);
    else visitObjects(plane.words, start + 1, plane.words[start], visit);
  }

  /** Returns true if nothing is left to trace. */
  trace(refs: Iterable<Ref>, budgetMs: number): boolean {
    const { store, queue } = this;
    const { native, handle } = store.memory;
    for (const ref of refs) if (isObject(store, ref)) queue.push(ref);
    if (!this.isMidway && queue.length === 0) return true;
    const usedSizes = this.heap.usedSizes();
    const deadlineMs = performance.now() + budgetMs;
    for (let leftMs = budgetMs; ; ) {
      const given = this.batch.subarray(0, this.isMidway ? 0 : this.fillBatch());
      const bytes = native.traceInPlace(handle, usedSizes, given, this.isMidway, leftMs);
      this.isMidway = bytes > 0;
      this.work += given.length + 1;
      this.worklistBytes = Math.max(this.worklistBytes, bytes);
      if (!this.isMidway && queue.length === 0) return true;
      leftMs = deadlineMs - performance.now();
      if (leftMs <= 0) return false;
    }
  }

  /** Traces what is left, and then the values of weak maps whose keys are marked. */
  complete(): void {
    const { native, handle } = this.store.memory;
    this.trace([], Infinity);
    const [, , pairWords, ...chunks] = this.heap.usedSizes();
    if (pairWords > 0) native.markInPlace(handle, [0, 0, pairWords, ...chunks], 0);
  }

  /**
   * The marker scans only what it marks itself, so each object loses its mark here, as does each
   * later block of a large array.
   */
  private fillBatch(): number {
    const { batch, queue } = this;
    const { memory, runBlocks } = this.store;
    const count = Math.min(queue.length, BATCH);
    for (let i = 0; i < count; i++) {
      const ref = queue.pop() as number;
      batch[i] = ref;
      memory.marks[ref >>> 5] &= ~(1 << ref);
      const block = ref >>> Layout.BlockShift;
      for (let tail = block + 1; tail < block + runBlocks[block]; tail++)
        memory.marks[tail * Layout.BlockBitmapWords] = 0;
    }
    return count;
  }
}

function visitObjects(words: Int32Array, start: number, count: number, visit: (ref: Ref) => void) {
  const end = Math.min(start + count, words.length);
  for (let at = start; at < end; at++) if (words[at] > 0) visit(words[at] as Ref);
}
