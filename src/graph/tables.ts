import type { Numbers } from './column.js';

export const enum EdgeKind {
  Strong,
  Weak,
  /** From a WeakMap's key to its value. It holds the value only while the table lives too. */
  WeakMapKey,
  /** From a WeakMap's table to a value. It holds the value only while the key lives too. */
  WeakMapTable,
}

export const ROOT = 0;
/** No node, or no edge. */
export const NONE = 0xffff_ffff;

/** What the source calls a node: its id in a file, or its ref in a forkmark heap. */
export type NodeId = number | string;

/**
 * A graph in columns. Nodes and edges are numbered from 0, and node 0 is the root. The edges of
 * node `n` are those from `firstEdge[n]` up to `firstEdge[n + 1]`. Whoever makes the tables
 * has checked that every index is in range.
 */
export interface GraphTables {
  /** True if node 0 only gathers the roots. It and its edges are then left out of every count. */
  readonly virtualRoot: boolean;
  readonly nodeBytes: Numbers;
  /** One longer than `nodeBytes`. */
  readonly firstEdge: Uint32Array;
  readonly edgeTarget: Uint32Array;
  /** An `EdgeKind` for each edge. */
  readonly edgeKind: Uint8Array;
  /** The class or shape that the census counts a node under. */
  nameOf(node: number): string;
  idOf(node: number): NodeId;
  /** A field's name, or an index such as `[3]`. `from` is the node that the edge leaves. */
  edgeNameOf(edge: number, from: number): string;
  /** What tells a node from others of its name: a function's own name, or a string's text. */
  labelOf?(node: number): string | undefined;
  /** The table that a `WeakMapKey` edge depends on. */
  weakMapTableOf?(edge: number): number;
}

/** The node that an edge leaves. */
export function sourceOf({ firstEdge }: Pick<GraphTables, 'firstEdge'>, edge: number): number {
  let low = 0;
  let high = firstEdge.length - 1;
  while (high - low > 1) {
    const middle = low + ((high - low) >>> 1);
    if (firstEdge[middle] <= edge) low = middle;
    else high = middle;
  }
  return low;
}
