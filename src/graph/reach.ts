import { EdgeKind, type GraphTables, NONE, ROOT } from './tables.js';

/** What the root reaches along edges that are not weak, and by which way. */
export interface Reach {
  /** The reachable nodes, the root first and nearer ones before farther ones. */
  readonly order: Uint32Array;
  /** The last edge of each node's retaining path. `NONE` for the root and what is unreachable. */
  readonly parentEdge: Uint32Array;
}

export function isReachable({ parentEdge }: Reach, node: number): boolean {
  return node === ROOT || parentEdge[node] !== NONE;
}

/**
 * A breadth-first search. A WeakMap's value is entered from its key, and only once its table has
 * been reached, so that no path explains a key or a table by the value that depends on it.
 */
class Search implements Reach {
  order: Uint32Array;
  readonly parentEdge: Uint32Array;
  private reached = 1;
  private scanned = 0;
  private readonly keyEdgesByTable = new Map<number, number[]>();
  private readonly postponedEdges: number[] = [];

  constructor(private readonly tables: GraphTables) {
    this.order = new Uint32Array(tables.nodeBytes.length);
    this.parentEdge = new Uint32Array(tables.nodeBytes.length).fill(NONE);
  }

  run(): Reach {
    this.drain();
    // Half of a pair is still an edge that is not weak, so it counts where nothing else leads.
    for (const edge of this.postponedEdges) {
      this.follow(edge);
      this.drain();
    }
    return { order: this.order.subarray(0, this.reached), parentEdge: this.parentEdge };
  }

  private drain(): void {
    const { firstEdge, edgeKind } = this.tables;
    while (this.scanned < this.reached) {
      const node = this.order[this.scanned++];
      for (let edge = firstEdge[node], end = firstEdge[node + 1]; edge < end; edge++) {
        const kind = edgeKind[edge];
        if (kind === EdgeKind.Strong) this.follow(edge);
        else if (kind === EdgeKind.WeakMapKey) this.followKeyEdge(edge);
        else if (kind === EdgeKind.WeakMapTable) this.postponedEdges.push(edge);
      }
      if (this.keyEdgesByTable.size > 0) this.resumeKeyEdges(node);
    }
  }

  private follow(edge: number): void {
    const target = this.tables.edgeTarget[edge];
    if (isReachable(this, target)) return;
    this.parentEdge[target] = edge;
    this.order[this.reached++] = target;
  }

  private followKeyEdge(edge: number): void {
    const table = this.tables.weakMapTableOf?.(edge) ?? ROOT;
    if (isReachable(this, table)) {
      this.follow(edge);
      return;
    }
    const waiting = this.keyEdgesByTable.get(table) ?? [];
    this.keyEdgesByTable.set(table, waiting);
    waiting.push(edge);
    this.postponedEdges.push(edge);
  }

  private resumeKeyEdges(table: number): void {
    const waiting = this.keyEdgesByTable.get(table);
    if (waiting === undefined) return;
    this.keyEdgesByTable.delete(table);
    for (const edge of waiting) this.follow(edge);
  }
}

export function findReach(tables: GraphTables): Reach {
  return new Search(tables).run();
}
