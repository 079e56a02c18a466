// V8 writes a WeakMap's entry as two internal edges to the value, one from the key and one from
// the table. Both are named "… pair in WeakMap (table @ID)".
import { EdgeKind, ROOT } from '../tables.js';
import type { Columns } from './naming.js';

const TABLE_ID = /pair in WeakMap \(table @(\d+)\)$/;

/** Gives those edges their kinds, and returns the way from a key's edge to its table. */
export function markWeakMapEdges(
  { header, strings, nodeId, edgeType, edgeName }: Columns,
  firstEdge: Uint32Array,
  edgeKind: Uint8Array,
): (edge: number) => number {
  const namesPair = strings.containing('pair in WeakMap');
  const internalType = header.edge.typeNames.indexOf('internal');
  const tableIdOf = (edge: number): number =>
    Number(TABLE_ID.exec(strings.at(edgeName[edge]))?.[1]);
  const tablesById = new Map<number, number>();
  for (let node = 0; node < nodeId.length; node++) {
    for (let edge = firstEdge[node], end = firstEdge[node + 1]; edge < end; edge++) {
      if (edgeType[edge] !== internalType || namesPair[edgeName[edge]] !== 1) continue;
      const fromTable = tableIdOf(edge) === nodeId[node];
      edgeKind[edge] = fromTable ? EdgeKind.WeakMapTable : EdgeKind.WeakMapKey;
      if (fromTable) tablesById.set(nodeId[node], node);
    }
  }
  return (edge) => tablesById.get(tableIdOf(edge)) ?? ROOT;
}
