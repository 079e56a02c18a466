// How much each node holds, seen as a container.
import { ANY_SLOT, type DetailedTables, isEntry, isMachinery, kindOf, roleOf } from './details.js';
import { EdgeKind } from './tables.js';

export interface Contents {
  /** Elements, and the entries of a Map, a Set or a WeakMap. */
  slots: number;
  /** Named fields, which are entries if the object is a dictionary. */
  fields: number;
  /** The size of V8's store for them. It alone shows numbers, which have no edges. */
  storeBytes: number;
}

const STORES = new Set(['table', 'elements', 'properties']);

/** Each entry of V8's hash table ends in a number, so it is one run of slots that have edges. */
function entriesOfTable(tables: DetailedTables, table: number): number {
  let entries = 0;
  let previous = Number.NaN;
  for (let edge = tables.firstEdge[table]; edge < tables.firstEdge[table + 1]; edge++) {
    if (tables.edgeKind[edge] === EdgeKind.WeakMapTable) entries++;
    if (tables.edgeKind[edge] !== EdgeKind.Strong) continue;
    const slot = Number(tables.edgeNameOf(edge, table).replace(/^\[(.*)\]$/, '$1'));
    if (!Number.isNaN(slot) && slot !== previous + 1) entries++;
    previous = slot;
  }
  return entries;
}

export function contentsOf(tables: DetailedTables, node: number): Contents {
  const contents = { slots: 0, fields: 0, storeBytes: 0 };
  if (tables.edgeTypeOf && isMachinery(tables.nameOf(node))) return contents;
  for (let edge = tables.firstEdge[node]; edge < tables.firstEdge[node + 1]; edge++) {
    if (isEntry(tables, edge, node)) {
      contents[roleOf(tables, edge, node) === ANY_SLOT ? 'slots' : 'fields']++;
    } else if (tables.edgeTypeOf?.(edge) === 'internal') {
      const name = tables.edgeNameOf(edge, node);
      if (STORES.has(name)) contents.storeBytes += tables.nodeBytes[tables.edgeTarget[edge]];
      if (name === 'table') contents.slots += entriesOfTable(tables, tables.edgeTarget[edge]);
    }
  }
  return contents;
}

/** The commonest kind among the node's entries, how many have it, and how many there are. */
export function commonestEntry(
  tables: DetailedTables,
  node: number,
): { kind: string; count: number; total: number } {
  const counts = new Map<string, number>();
  const commonest = { kind: '', count: 0, total: 0 };
  for (let edge = tables.firstEdge[node]; edge < tables.firstEdge[node + 1]; edge++) {
    if (!isEntry(tables, edge, node)) continue;
    const kind = kindOf(tables, tables.edgeTarget[edge]);
    const count = (counts.get(kind) ?? 0) + 1;
    counts.set(kind, count);
    if (count > commonest.count) Object.assign(commonest, { kind, count });
    commonest.total++;
  }
  return commonest;
}
