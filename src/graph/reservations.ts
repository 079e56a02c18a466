// V8 takes a buffer's length for memory in use, and a forkmark heap's buffers span addresses that
// are mostly untouched. A snapshot shows no property of a buffer, so they are found by their owner.
import type { GraphTables } from './tables.js';

function targetsOf(tables: GraphTables, node: number, name: RegExp): number[] {
  const targets: number[] = [];
  for (let edge = tables.firstEdge[node]; edge < tables.firstEdge[node + 1]; edge++) {
    if (name.test(tables.edgeNameOf(edge, node))) targets.push(tables.edgeTarget[edge]);
  }
  return targets;
}

/** Zeroes the sizes of those buffers, and returns what they came to. */
export function discountReservations(tables: GraphTables, nodes: Uint32Array): number {
  if (tables.virtualRoot) return 0;
  let reservedBytes = 0;
  for (let index = 0; index < nodes.length; index++) {
    const owner = nodes[index];
    if (tables.nameOf(owner) !== 'HeapMemory') continue;
    if (targetsOf(tables, owner, /^rootTable$/).length === 0) continue;
    const stores = [/^buffers$/, /^\[\d+\]$/, /^backing_store$/].reduce(
      (from, name) => from.flatMap((node) => targetsOf(tables, node, name)),
      [owner],
    );
    for (const store of stores) {
      reservedBytes += tables.nodeBytes[store];
      tables.nodeBytes[store] = 0;
    }
  }
  return reservedBytes;
}
