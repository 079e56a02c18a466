// Finds the nodes of one graph in an earlier one, without ids: it walks both from their roots, in
// step. Any path that they have in common will do, so it matters little which one is the shortest.
import { ANY_SLOT, kindOf, roleOf } from './details.js';
import { EdgeKind, type GraphTables, NONE, ROOT } from './tables.js';

/** Enough to tell a server's handle from a socket's. */
const FINGERPRINT_EDGES = 12;
/** In a small table an index is often a key. In a long array, order says as much, for less. */
const MOST_INDEXED_EDGES = 1024;

/** What a candidate must have in common with its twin. Undefined leaves the edge for another pass. */
type KeyOf = (tables: GraphTables, edge: number, from: number) => string | undefined;

function fingerprintOf(tables: GraphTables, node: number): string {
  const first = tables.firstEdge[node];
  const end = Math.min(tables.firstEdge[node + 1], first + FINGERPRINT_EDGES);
  let text = kindOf(tables, node);
  for (let edge = first; edge < end; edge++) {
    const role = roleOf(tables, edge, node);
    if (role !== ANY_SLOT) text += `\n${role}\n${kindOf(tables, tables.edgeTarget[edge])}`;
  }
  return text;
}

const byName: KeyOf = (tables, edge, from) => {
  const role = roleOf(tables, edge, from);
  return role === ANY_SLOT ? undefined : `${role}\n${kindOf(tables, tables.edgeTarget[edge])}`;
};
const byLooks: KeyOf = (tables, edge, from) =>
  roleOf(tables, edge, from) === ANY_SLOT
    ? fingerprintOf(tables, tables.edgeTarget[edge])
    : undefined;
const byIndexAndLooks: KeyOf = (tables, edge, from) => {
  if (tables.firstEdge[from + 1] - tables.firstEdge[from] > MOST_INDEXED_EDGES) return undefined;
  const looks = byLooks(tables, edge, from);
  return looks && `${tables.edgeNameOf(edge, from)}\n${looks}`;
};
const byKind: KeyOf = (tables, edge, from) =>
  roleOf(tables, edge, from) === ANY_SLOT ? kindOf(tables, tables.edgeTarget[edge]) : undefined;

class Side {
  readonly twinOf: Uint32Array;

  constructor(private readonly tables: GraphTables) {
    this.twinOf = new Uint32Array(tables.nodeBytes.length).fill(NONE);
    this.twinOf[ROOT] = ROOT;
  }

  /** Undefined unless the edge leads to a node that lacks a twin and that this pass may pair. */
  keyOf(edge: number, from: number, keyOf: KeyOf): string | undefined {
    const { edgeKind, edgeTarget } = this.tables;
    if (this.twinOf[edgeTarget[edge]] !== NONE) return undefined;
    if (edgeKind[edge] === EdgeKind.Weak || edgeKind[edge] === EdgeKind.WeakMapTable)
      return undefined;
    return keyOf(this.tables, edge, from);
  }

  /** What the node holds that lacks a twin, by key, with the first of each at the end. */
  candidates(node: number, keyOf: KeyOf): Map<string, number[]> {
    const { firstEdge, edgeTarget } = this.tables;
    const found = new Map<string, number[]>();
    for (let edge = firstEdge[node + 1] - 1; edge >= firstEdge[node]; edge--) {
      const key = this.keyOf(edge, node, keyOf);
      if (key === undefined) continue;
      const alike = found.get(key);
      if (alike) alike.push(edgeTarget[edge]);
      else found.set(key, [edgeTarget[edge]]);
    }
    return found;
  }
}

/** For each node of `later`, the node that it was in `earlier`, or `NONE`. */
export function findTwins(earlier: GraphTables, later: GraphTables): Uint32Array {
  const [then, now] = [new Side(earlier), new Side(later)];
  const paired = [ROOT];
  const pairChildren = (node: number, keyOf: KeyOf): void => {
    let offered: Map<string, number[]> | undefined;
    for (let edge = later.firstEdge[node]; edge < later.firstEdge[node + 1]; edge++) {
      const key = now.keyOf(edge, node, keyOf);
      if (key === undefined) continue;
      offered ??= then.candidates(now.twinOf[node], keyOf);
      if (offered.size === 0) return;
      const alike = offered.get(key) ?? [];
      let twin = alike.pop();
      while (twin !== undefined && then.twinOf[twin] !== NONE) twin = alike.pop();
      if (twin === undefined) continue;
      const child = later.edgeTarget[edge];
      now.twinOf[child] = twin;
      then.twinOf[twin] = child;
      paired.push(child);
    }
  };
  // A name is better evidence than a position, so each pass waits until the better ones are stuck.
  const passes = [byName, byIndexAndLooks, byLooks, byKind].map((keyOf) => ({ keyOf, done: 0 }));
  for (;;) {
    const pass = passes.find(({ done }) => done < paired.length);
    if (pass === undefined) return now.twinOf;
    pairChildren(paired[pass.done++], pass.keyOf);
  }
}
