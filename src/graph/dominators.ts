// Lengauer and Tarjan's algorithm with path compression, O(edges × log nodes), without recursion.
// A "rank" is a reachable node's position in depth-first order. The root has rank 0, and a
// dominator always has a lower rank than what it dominates.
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

function findPredecessors(tables: GraphTables, reach: Reach, ranking: Ranking): Predecessors {
  const { firstEdge, edgeTarget } = tables;
  const { nodeAt, rankOf } = ranking;
  const forEachEdge = (visit: (from: number, to: number) => void): void => {
    for (let node = 0; node < rankOf.length; node++) {
      if (rankOf[node] === NONE) continue;
      for (let edge = firstEdge[node]; edge < firstEdge[node + 1]; edge++) {
        if (retains(tables, reach, edge)) visit(rankOf[node], rankOf[edgeTarget[edge]]);
      }
    }
  };
  const first = new Uint32Array(nodeAt.length + 1);
  forEachEdge((_, to) => first[to]++);
  for (let rank = 1; rank < first.length; rank++) first[rank] += first[rank - 1];
  const ranks = new Uint32Array(first[nodeAt.length]);
  forEachEdge((from, to) => {
    ranks[--first[to]] = from;
  });
  return { first, ranks };
}

/** The part of the depth-first tree that has been processed, with its paths compressed. */
class Forest {
  readonly semidominator: Uint32Array;
  private readonly ancestor: Uint32Array;
  private readonly best: Uint32Array;
  private readonly path: Uint32Array;

  constructor(parent: Uint32Array) {
    this.semidominator = new Uint32Array(parent.length);
    for (let rank = 0; rank < parent.length; rank++) this.semidominator[rank] = rank;
    this.best = this.semidominator.slice();
    this.ancestor = parent.slice();
    this.path = new Uint32Array(parent.length);
  }

  /** Among `rank` and its ancestors above rank `floor`, the one with the lowest semidominator. */
  lowestAbove(floor: number, rank: number): number {
    const { ancestor, best, semidominator, path } = this;
    let depth = 0;
    for (let step = rank; ancestor[step] > floor; step = ancestor[step]) path[depth++] = step;
    while (depth > 0) {
      const step = path[--depth];
      const above = ancestor[step];
      if (semidominator[best[above]] < semidominator[best[step]]) best[step] = best[above];
      ancestor[step] = ancestor[above];
    }
    return best[rank];
  }
}

function immediateDominators(parent: Uint32Array, { first, ranks }: Predecessors): Uint32Array {
  const forest = new Forest(parent);
  const { semidominator } = forest;
  const dominator = new Uint32Array(parent.length);
  // Lists of the ranks that share a semidominator. Rank 0 is in none, and so ends each.
  const bucket = new Uint32Array(parent.length);
  const nextInBucket = new Uint32Array(parent.length);
  for (let rank = parent.length - 1; rank >= 0; rank--) {
    for (let member = bucket[rank]; member !== 0; member = nextInBucket[member]) {
      const lowest = forest.lowestAbove(rank, member);
      dominator[member] = semidominator[lowest] < rank ? lowest : rank;
    }
    if (rank === 0) break;
    for (let index = first[rank]; index < first[rank + 1]; index++) {
      const candidate = semidominator[forest.lowestAbove(rank, ranks[index])];
      if (candidate < semidominator[rank]) semidominator[rank] = candidate;
    }
    nextInBucket[rank] = bucket[semidominator[rank]];
    bucket[semidominator[rank]] = rank;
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
