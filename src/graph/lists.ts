// Linked lists. Shortest paths cut a list into several chains: one from each end of a doubly linked
// list, and one from each place that something else points to. This joins them again.
import { type DetailedTables, isEntry, isMachinery, kindOf } from './details.js';
import type { HeapGraph } from './heap-graph.js';
import type { PathPatterns } from './path-patterns.js';
import { NONE } from './tables.js';

/** A union-find forest over the nodes that are in some list. */
class Members {
  private readonly towardsRoot: Uint32Array;

  constructor(nodeCount: number) {
    this.towardsRoot = new Uint32Array(nodeCount).fill(NONE);
  }

  has(node: number): boolean {
    return this.towardsRoot[node] !== NONE;
  }

  rootOf(node: number): number {
    const { towardsRoot } = this;
    if (!this.has(node)) towardsRoot[node] = node;
    let at = node;
    for (; towardsRoot[at] !== at; at = towardsRoot[at])
      towardsRoot[at] = towardsRoot[towardsRoot[at]];
    return at;
  }

  join(a: number, b: number): void {
    this.towardsRoot[this.rootOf(b)] = this.rootOf(a);
  }
}

/** The other nodes of its own kind that a node holds in one of these fields. */
function successors(tables: DetailedTables, node: number, fields: ReadonlySet<string>): number[] {
  const found: number[] = [];
  for (let edge = tables.firstEdge[node]; edge < tables.firstEdge[node + 1]; edge++) {
    const target = tables.edgeTarget[edge];
    if (target === node || kindOf(tables, target) !== kindOf(tables, node)) continue;
    if (isEntry(tables, edge, node) && fields.has(tables.edgeNameOf(edge, node)))
      found.push(target);
  }
  return found;
}

/** The links of each chain, by its head. */
function chainsOf({ tables, objects }: HeapGraph, { headOf }: PathPatterns): Map<number, number[]> {
  const chains = new Map<number, number[]>();
  for (const link of objects) {
    const head = headOf[link];
    if (head === NONE || isMachinery(tables.nameOf(head))) continue;
    const links = chains.get(head) ?? [];
    links.push(link);
    chains.set(head, links);
  }
  return chains;
}

function joinChains(graph: HeapGraph, { parentOf }: PathPatterns, chains: Map<number, number[]>) {
  const { tables, reach } = graph;
  const members = new Members(parentOf.length);
  for (const [head, links] of chains) for (const link of links) members.join(head, link);
  for (const [head, links] of chains) {
    const fields = new Set(
      links.map((link) => tables.edgeNameOf(reach.parentEdge[link], parentOf[link])),
    );
    // A chain's head is the second node of its list, if the first is held in another way.
    const first = parentOf[head];
    const isLink = fields.has(tables.edgeNameOf(reach.parentEdge[head], first));
    if (isLink && kindOf(tables, first) === kindOf(tables, head)) members.join(head, first);
    const pending = [head, ...links];
    for (const node of pending) {
      for (const next of successors(tables, node, fields)) {
        const isNew = !members.has(next);
        if (!isNew && members.rootOf(next) === members.rootOf(head)) continue;
        // A node that leads no further may be a sentinel, with which many lists end.
        if (successors(tables, next, fields).length === 0) continue;
        members.join(head, next);
        if (isNew) pending.push(next);
      }
    }
  }
  return members;
}

/** A list is known by its *head*: that of its chain nearest to the root. */
export class Lists {
  /** For each node, the head of its list, or `NONE`. */
  readonly headOf: Uint32Array;
  /** For a head, the number of nodes in its list. Otherwise 0. */
  readonly lengthOf: Uint32Array;

  constructor(graph: HeapGraph, patterns: PathPatterns) {
    const chains = chainsOf(graph, patterns);
    const members = joinChains(graph, patterns, chains);
    this.headOf = new Uint32Array(patterns.parentOf.length).fill(NONE);
    this.lengthOf = new Uint32Array(patterns.parentOf.length);
    const nodes = graph.objects.filter((node) => members.has(node));
    for (const node of nodes) {
      const root = members.rootOf(node);
      if (this.headOf[root] === NONE && chains.has(node)) this.headOf[root] = node;
    }
    for (const node of nodes) {
      this.headOf[node] = this.headOf[members.rootOf(node)];
      this.lengthOf[this.headOf[node]]++;
    }
  }

  /**
   * For each head, that of the earlier list which held most of its nodes' twins. The heads need not
   * be twins themselves, since the nearest end of a list can change.
   */
  twinsIn(earlier: Lists, twinOf: Uint32Array): Map<number, number> {
    const votes = new Map<number, Map<number, number>>();
    const twins = new Map<number, number>();
    for (const [node, head] of this.headOf.entries()) {
      const twin = head === NONE || twinOf[node] === NONE ? NONE : earlier.headOf[twinOf[node]];
      if (twin === NONE) continue;
      const counts = votes.get(head) ?? new Map<number, number>();
      const count = (counts.get(twin) ?? 0) + 1;
      if (count > (counts.get(twins.get(head) ?? NONE) ?? 0)) twins.set(head, twin);
      votes.set(head, counts.set(twin, count));
    }
    return twins;
  }
}
