import { Layout } from '../base/layout.js';
import { hasBit } from './bits.js';
import type { Store } from './store.js';
import type { ObjectType, SlotVisitor } from './type.js';

const bytesOf = (words: Int32Array, start: number, end: number): Uint8Array =>
  new Uint8Array(words.buffer, words.byteOffset + 4 * start, 4 * (end - start));

const wordsOf = (bytes: Uint8Array): Int32Array =>
  new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);

/** What it takes to read a heap as it is at this instant, once `ranges` have been frozen. */
export class HeapOutline {
  /** Views of the live heap. Some may be empty. */
  readonly ranges: readonly Uint8Array[];
  readonly firstDataRef: number;
  private readonly blockPool: Uint16Array;
  private readonly runBlocks: Int32Array;

  constructor(
    readonly store: Store,
    rootCount: number,
    stackHeight: number,
  ) {
    const { words, rootTable, rootStack, allocated } = store.memory;
    const { objects, data } = store;
    const bits = Layout.BlockBitmapWords;
    this.ranges = [
      bytesOf(words, 0, objects.endBlock * Layout.BlockWords),
      bytesOf(rootTable, 0, rootCount),
      bytesOf(rootStack, 0, stackHeight),
      bytesOf(allocated, 0, objects.endBlock * bits),
      bytesOf(allocated, data.firstBlock * bits, data.endBlock * bits),
    ];
    this.firstDataRef = data.firstBlock << Layout.BlockShift;
    const endBlock = data.extentChunks > 0 ? data.endBlock : objects.endBlock;
    this.blockPool = store.blockPool.slice(0, endBlock);
    this.runBlocks = store.runBlocks.slice(0, endBlock);
  }

  /** `frozen` has the bytes of `ranges`, in the same order, each at an offset that 4 divides. */
  read(frozen: readonly Uint8Array[]): HeapImage {
    const [words, roots, stack, objectBits, dataBits] = frozen.map(wordsOf);
    const { firstDataRef, blockPool, runBlocks } = this;
    const poolOf = (ref: number) => this.store.pools[blockPool[ref >>> Layout.BlockShift] - 1];
    const isObject = (ref: number): boolean =>
      ref < firstDataRef ? hasBit(objectBits, ref) : hasBit(dataBits, ref - firstDataRef);
    const onlyObjects =
      (visit: SlotVisitor): SlotVisitor =>
      (target, name) => {
        if (isObject(target)) visit(target, name);
      };
    return {
      refLimit: blockPool.length << Layout.BlockShift,
      isObject,
      typeOf: (ref) => poolOf(ref).type,
      sizeOf: (ref) => poolOf(ref).slotBytes * runBlocks[ref >>> Layout.BlockShift],
      forEachRoot(visit) {
        roots.forEach((ref, slot) => {
          if (isObject(ref)) visit(ref, 'root', slot);
        });
        stack.forEach((ref, slot) => {
          if (isObject(ref)) visit(ref, 'stack', slot);
        });
      },
      forEachRef: (ref, visit) => poolOf(ref).type.forEachSlot(words, ref, onlyObjects(visit)),
    };
  }
}

/** A heap at one instant, read slowly and plainly. It skips NULL, and whatever names no object. */
export interface HeapImage {
  /** Every ref is below this. */
  readonly refLimit: number;
  isObject(ref: number): boolean;
  typeOf(ref: number): ObjectType;
  sizeOf(ref: number): number;
  forEachRoot(visit: (ref: number, kind: 'root' | 'stack', slot: number) => void): void;
  forEachRef(ref: number, visit: SlotVisitor): void;
}
