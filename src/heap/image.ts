import { Layout } from '../base/layout.js';
import { hasBit } from './bits.js';
import type { Plane } from './planes.js';
import { type Labels, MIXED } from './rare-shapes.js';
import type { Space } from './space.js';
import type { Store } from './store.js';
import type { ObjectType, SlotVisitor } from './type.js';

/** An outline's `ranges` begin with three tables: the roots, the stack and weak maps' entries. */
export const TABLE_RANGES = 3;

export const bytesOf = (words: Int32Array, start: number, end: number): Uint8Array =>
  new Uint8Array(words.buffer, words.byteOffset + 4 * start, 4 * (end - start));

const wordsOf = (bytes: Uint8Array): Int32Array =>
  new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);

/** Returns the plane with a space's refs, or null if the space has no refs or is still empty. */
function refPlaneOf(store: Store, space: Space): Plane | null {
  return space === store.data || space.endBlock === space.firstBlock ? null : space.planes.refs;
}

/** The one key under which all entries whose keys are small integers are grouped. */
const IMMORTAL = -1;

/** Groups the values of weak maps by key, since a value counts as held by its key. */
function groupValues(pairs: Int32Array, isObject: (ref: number) => boolean): Map<number, number[]> {
  const byKey = new Map<number, number[]>();
  for (let at = 0; at < pairs.length; at += 2) {
    if (!isObject(pairs[at + 1])) continue;
    const key = Math.max(pairs[at], IMMORTAL);
    const values = byKey.get(key) ?? [];
    byKey.set(key, values);
    values.push(pairs[at + 1]);
  }
  return byKey;
}

/** What it takes to read a heap as it is at this instant, once `ranges` have been frozen. */
export class HeapOutline {
  /** Views of the live heap: the tables, and each space's bits and refs. Some are empty. */
  readonly ranges: readonly Uint8Array[];
  readonly blockPool: Uint16Array;
  readonly runBlocks: Int32Array;
  readonly labels: Labels;
  private readonly planes: readonly (Plane | null)[];

  constructor(
    readonly store: Store,
    rootCount: number,
    stackHeight: number,
    pairWords: number,
  ) {
    const { words, rootTable, rootStack, pairs, allocated } = store.memory;
    const bits = Layout.BlockBitmapWords;
    this.planes = store.spaces.map((space) => refPlaneOf(store, space));
    this.ranges = [
      bytesOf(rootTable, 0, rootCount),
      bytesOf(rootStack, 0, stackHeight),
      bytesOf(pairs, 0, pairWords),
      ...store.spaces.flatMap(({ firstBlock, endBlock }, index) => {
        const plane = this.planes[index];
        const refWords = plane?.indexOf(endBlock << Layout.BlockShift) ?? 0;
        return [
          bytesOf(allocated, firstBlock * bits, endBlock * bits),
          bytesOf(plane?.words ?? words, 0, refWords),
        ];
      }),
    ];
    const endBlock = store.spaces.findLast((space) => space.endBlock > space.firstBlock)?.endBlock;
    this.blockPool = store.blockPool.slice(0, endBlock ?? 0);
    this.runBlocks = store.runBlocks.slice(0, endBlock ?? 0);
    this.labels = store.labels.copy();
  }

  /** `frozen` has the bytes of `ranges`, in the same order, each at an offset that 4 divides. */
  read(frozen: readonly Uint8Array[]): HeapImage {
    const [roots, stack, pairs, ...bySpace] = frozen.map(wordsOf);
    const { store, planes, blockPool, runBlocks, labels } = this;
    const spaceGranules = store.objects.blockCount * Layout.BlockGranules;
    const spaceOf = (ref: number) => Math.min((ref / spaceGranules) | 0, planes.length - 1);
    const poolOf = (ref: number) => store.pools[blockPool[ref >>> Layout.BlockShift] - 1];
    const typeOf = (ref: number): ObjectType => {
      const { id } = poolOf(ref).type;
      return store.types[id === MIXED ? labels.get(ref) : id] as ObjectType;
    };
    const isObject = (ref: number): boolean =>
      ref > 0 && hasBit(bySpace[2 * spaceOf(ref)], ref - spaceOf(ref) * spaceGranules);
    const onlyObjects =
      (visit: SlotVisitor): SlotVisitor =>
      (target, name) => {
        if (isObject(target)) visit(target, name);
      };
    const valuesByKey = groupValues(pairs, isObject);
    return {
      refLimit: blockPool.length << Layout.BlockShift,
      isObject,
      typeOf,
      sizeOf: (ref) => poolOf(ref).slotBytes * runBlocks[ref >>> Layout.BlockShift],
      forEachRoot(visit) {
        roots.forEach((ref, slot) => {
          if (isObject(ref)) visit(ref, 'root', slot);
        });
        stack.forEach((ref, slot) => {
          if (isObject(ref)) visit(ref, 'stack', slot);
        });
        for (const ref of valuesByKey.get(IMMORTAL) ?? []) visit(ref, 'root', 0);
      },
      forEachRef(ref, visit) {
        const space = spaceOf(ref);
        const start = planes[space]?.indexOf(ref) ?? 0;
        typeOf(ref).forEachSlot(bySpace[2 * space + 1], start, onlyObjects(visit));
        for (const value of valuesByKey.get(ref) ?? []) visit(value, '(weak map value)');
      },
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
