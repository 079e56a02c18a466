// What the analyses know of V8's way of describing a heap.
import { EdgeKind, type GraphTables } from './tables.js';

export interface DetailedTables extends GraphTables {
  /** Such as `property` or `internal`. Only a `.heapsnapshot` has it. */
  edgeTypeOf?(edge: number): string;
}

export const CLOSURE = '(closure)';

/** A node's census name, with a function's own name added. */
export function kindOf(tables: GraphTables, node: number): string {
  const name = tables.nameOf(node);
  const label = name === CLOSURE || name === '(synthetic)' ? tables.labelOf?.(node) : undefined;
  return label ? `${name} ${label}` : name;
}

/** V8's own bookkeeping, which grows as code warms up. */
export const isMachinery = (name: string): boolean =>
  /^\((code|object shape|hidden|synthetic|array)\)$/.test(name);

/** Stands for any edge whose name is only a position: `[3]`, or V8's `3` and `3 / comment`. */
export const ANY_SLOT = '[]';

/** An edge's name, without what differs between like edges or between files. */
export function roleOf(tables: DetailedTables, edge: number, from: number): string {
  if (tables.edgeKind[edge] === EdgeKind.WeakMapKey) return 'value in a WeakMap';
  if (tables.edgeTypeOf?.(edge) === 'element') return ANY_SLOT;
  const name = tables.edgeNameOf(edge, from);
  return /^(\[(\d+|\?)\]$|\d+($| \/ ))/.test(name) ? ANY_SLOT : name;
}

/** Whether the program gave the node this edge, as a field, a key or an element. */
export function isEntry(tables: DetailedTables, edge: number, from: number): boolean {
  if (tables.edgeKind[edge] !== EdgeKind.Strong) return false;
  const type = tables.edgeTypeOf?.(edge) ?? 'element';
  return (
    type === 'element' || (type === 'property' && tables.edgeNameOf(edge, from) !== '__proto__')
  );
}
