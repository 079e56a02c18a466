import type { Ref } from '../../base/ref.js';
import type { RefArrays } from '../arrays.js';
import type { Root } from '../roots.js';
import type { FieldSpec, Shape } from '../shape.js';
import type { Strings } from '../strings.js';

/** What a map uses of a `Heap`. All of it is public. */
export interface MapHost {
  readonly closed: boolean;
  readonly arrays: RefArrays;
  readonly strings: Strings;
  shape<const Spec extends FieldSpec>(name: string, fields: Spec): Shape<Spec>;
  root(ref?: Ref): Root;
}

const ENTRY_FIELDS = {
  /** The next entry in the same bucket. */
  chain: 'ref',
  /** The neighbours in insertion order. */
  older: 'ref',
  newer: 'ref',
  value: 'ref',
  /** The key if it is a string. NULL means that the key is `number`. */
  text: 'ref',
  hash: 'i32',
  number: 'f64',
} as const;

export type EntryShape = Shape<typeof ENTRY_FIELDS>;

const entryShapes = new WeakMap<MapHost, EntryShape>();

/** A heap's maps share one shape, and so share blocks. */
export function entryShapeOf(heap: MapHost): EntryShape {
  const shape = entryShapes.get(heap) ?? heap.shape('HeapMap entry', ENTRY_FIELDS);
  entryShapes.set(heap, shape);
  return shape;
}
