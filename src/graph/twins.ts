// Finds the nodes of one graph in an earlier one, without ids: it walks both from their roots, in
// step. Any path that they have in common will do, so it matters little which one is the shortest.
import { ANY_SLOT, kindOf, roleOf } from './details.js';
import { EdgeKind, type GraphTables, NONE, ROOT } from './tables.js';

/** Enough to tell a server's handle from a socket's. */
const FINGERPRINT_EDGES = 12;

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

  /** What the node holds that has no twin yet, by key and in order. */
  candidates(node: number, keyOf: KeyOf): Map<string, Set<number>> {
    const { tables } = this;
    const found = new Map<string, Set<number>>();
    for (let edge = tables.firstEdge[node]; edge < tables.firstEdge[node + 1]; edge++) {
      const target = tables.edgeTarget[edge];
      const kind = tables.edgeKind[edge];
      if (kind === EdgeKind.Weak || kind === EdgeKind.WeakMapTable) continue;
      if (this.twinOf[target] !== NONE) continue;
      const key = keyOf(tables, edge, node);
      if (key !== undefined) found.set(key, (found.get(key) ?? new Set<number>()).add(target));
    }
    return found;
  }
}

/** For each node of `later`, the node that it was in `earlier`, or `NONE`. */
export function findTwins(earlier: GraphTables, later: GraphTables): Uint32Array {
  const [then, now] = [new Side(earlier), new Side(later)];
  const paired = [ROOT];
  const pairChildren = (node: number, keyOf: KeyOf): void => {
    const wanted = now.candidates(node, keyOf);
    if (wanted.size === 0) return;
    for (const [key, offered] of then.candidates(now.twinOf[node], keyOf)) {
      const twins = [...offered].filter((twin) => then.twinOf[twin] === NONE);
      const children = [...(wanted.get(key) ?? [])].filter((child) => now.twinOf[child] === NONE);
      for (const [i, child] of children.slice(0, twins.length).entries()) {
        now.twinOf[child] = twins[i];
        then.twinOf[twins[i]] = child;
        paired.push(child);
      }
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
