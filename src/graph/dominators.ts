// Lengauer and Tarjan's algorithm with path compression, O(edges × log nodes), without recursion.
// A "rank" is a reachable node's position in depth-first order. The root has rank 0, and a
// dominator always has a lower rank than what it dominates.
//
// On a large graph with scattered edges nearly every step misses the processor's cache, and that
// decides the time. So what one step reads lies together.
import type { Reach } from './reach.js';
import { EdgeKind, type GraphTables, NONE, ROOT } from './tables.js';

export interface DominatorTree {
  readonly nodeAt: Uint32Array;
  /** `NONE` for an unreachable node. */
  readonly rankOf: Uint32Array;
  /** By rank: the rank of the immediate dominator. */
  readonly dominator: Uint32Array;
  /** By rank: the node's own bytes and those of all that it dominates. */
  readonly retainedBytes: Float64Array;
}

interface Ranking extends Pick<DominatorTree, 'nodeAt' | 'rankOf'> {
  /** By rank: the rank of the parent in the depth-first tree. */
  readonly parent: Uint32Array;
}

/** The ranks with an edge to rank `r` are `ranks[first[r]]` up to `ranks[first[r + 1]]`. */
interface Predecessors {
  readonly first: Uint32Array;
  readonly ranks: Uint32Array;
}

/** A tree can give a WeakMap's value only one owner. That is the key, if it is reachable. */
function retains(tables: GraphTables, reach: Reach, edge: number): boolean {
  const kind = tables.edgeKind[edge];
  if (kind === EdgeKind.WeakMapTable) return reach.parentEdge[tables.edgeTarget[edge]] === edge;
  return kind !== EdgeKind.Weak;
}

function rankDepthFirst(tables: GraphTables, reach: Reach): Ranking {
  const { firstEdge, edgeTarget } = tables;
  const nodeAt = new Uint32Array(reach.order.length);
  const parent = new Uint32Array(reach.order.length);
  const nextEdge = new Uint32Array(reach.order.length);
  const rankOf = new Uint32Array(tables.nodeBytes.length).fill(NONE);
  rankOf[ROOT] = 0;
  for (let rank = 0, ranked = 1; ranked < nodeAt.length; ) {
    const edge = nextEdge[rank]++;
    if (edge === firstEdge[nodeAt[rank] + 1]) {
      rank = parent[rank];
    } else if (rankOf[edgeTarget[edge]] === NONE && retains(tables, reach, edge)) {
      const node = edgeTarget[edge];
      parent[ranked] = rank;
      rank = ranked++;
      rankOf[node] = rank;
      nodeAt[rank] = node;
      nextEdge[rank] = firstEdge[node];
    }
  }
  return { nodeAt, rankOf, parent };
}

/** Each loop makes one scattered access for an edge, so that the processor overlaps the misses. */
function findPredecessors(tables: GraphTables, reach: Reach, ranking: Ranking): Predecessors {
  const { firstEdge, edgeTarget } = tables;
  const { nodeAt, rankOf } = ranking;
  // For each edge, first its target's rank and then its place in `ranks`.
  const places = new Uint32Array(edgeTarget.length).fill(NONE);
  for (let node = 0; node < rankOf.length; node++) {
    if (rankOf[node] === NONE) continue;
    for (let edge = firstEdge[node], end = firstEdge[node + 1]; edge < end; edge++) {
      if (retains(tables, reach, edge)) places[edge] = rankOf[edgeTarget[edge]];
    }
  }
  const first = new Uint32Array(nodeAt.length + 1);
  for (let edge = 0; edge < places.length; edge++) {
    if (places[edge] !== NONE) first[places[edge]]++;
  }
  for (let rank = 1; rank < first.length; rank++) first[rank] += first[rank - 1];
  const ranks = new Uint32Array(first[nodeAt.length]);
  for (let edge = 0; edge < places.length; edge++) {
    if (places[edge] !== NONE) places[edge] = --first[places[edge]];
  }
  for (let node = 0; node < rankOf.length; node++) {
    for (let edge = firstEdge[node], end = firstEdge[node + 1]; edge < end; edge++) {
      if (places[edge] !== NONE) ranks[places[edge]] = rankOf[node];
    }
  }
  return { first, ranks };
}

const enum Slot {
  Ancestor,
  /** On the path up to the ancestor, the rank with the lowest semidominator. */
  Best,
  BestSemidominator,
  Count,
}

/** The part of the depth-first tree that has been processed, with its paths compressed. */
class Forest {
  /** A row of `Slot`s for each rank. */
  readonly rows: Uint32Array;
  private readonly path: Uint32Array;

  constructor(size: number) {
    this.rows = new Uint32Array(size * Slot.Count);
    this.path = new Uint32Array(size);
  }

  link(rank: number, parent: number, semidominator: number): void {
    const row = rank * Slot.Count;
    this.rows[row + Slot.Ancestor] = parent;
    this.rows[row + Slot.Best] = rank;
    this.rows[row + Slot.BestSemidominator] = semidominator;
  }

  /** Returns the row of `rank`, which then covers all of its ancestors above rank `floor`. */
  compress(floor: number, rank: number): number {
    const { rows, path } = this;
    let depth = 0;
    let above = rank * Slot.Count;
    for (; rows[above + Slot.Ancestor] > floor; above = rows[above + Slot.Ancestor] * Slot.Count) {
      path[depth++] = above;
    }
    while (depth > 0) {
      const row = path[--depth];
      if (rows[above + Slot.BestSemidominator] < rows[row + Slot.BestSemidominator]) {
        rows[row + Slot.Best] = rows[above + Slot.Best];
        rows[row + Slot.BestSemidominator] = rows[above + Slot.BestSemidominator];
      }
      rows[row + Slot.Ancestor] = rows[above + Slot.Ancestor];
      above = row;
    }
    return above;
  }
}

function immediateDominators(parent: Uint32Array, { first, ranks }: Predecessors): Uint32Array {
  const forest = new Forest(parent.length);
  const { rows } = forest;
  const semidominator = new Uint32Array(parent.length);
  const dominator = new Uint32Array(parent.length);
  // Lists of the ranks that share a semidominator. Rank 0 is in none, and so ends each.
  const bucket = new Uint32Array(parent.length);
  const nextInBucket = new Uint32Array(parent.length);
  for (let rank = parent.length - 1; rank >= 0; rank--) {
    for (let member = bucket[rank]; member !== 0; member = nextInBucket[member]) {
      const row = forest.compress(rank, member);
      dominator[member] = rows[row + Slot.BestSemidominator] < rank ? rows[row + Slot.Best] : rank;
    }
    if (rank === 0) break;
    let lowest = parent[rank];
    for (let index = first[rank]; index < first[rank + 1]; index++) {
      const from = ranks[index];
      const candidate =
        from > rank ? rows[forest.compress(rank, from) + Slot.BestSemidominator] : from;
      if (candidate < lowest) lowest = candidate;
    }
    semidominator[rank] = lowest;
    forest.link(rank, parent[rank], lowest);
    nextInBucket[rank] = bucket[lowest];
    bucket[lowest] = rank;
  }
  for (let rank = 1; rank < parent.length; rank++) {
    if (dominator[rank] !== semidominator[rank]) dominator[rank] = dominator[dominator[rank]];
  }
  return dominator;
}

export function findDominators(tables: GraphTables, reach: Reach): DominatorTree {
  const ranking = rankDepthFirst(tables, reach);
  const { nodeAt, rankOf, parent } = ranking;
  const dominator = immediateDominators(parent, findPredecessors(tables, reach, ranking));
  const retainedBytes = new Float64Array(nodeAt.length);
  for (let rank = nodeAt.length - 1; rank >= 0; rank--) {
    retainedBytes[rank] += tables.nodeBytes[nodeAt[rank]];
    if (rank > 0) retainedBytes[dominator[rank]] += retainedBytes[rank];
  }
  return { nodeAt, rankOf, dominator, retainedBytes };
}
