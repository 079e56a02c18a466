import { describe } from '../base/describe.js';
import { InvalidArgumentError } from '../base/errors.js';
import { checkOptionNames } from '../base/names.js';
import { formatSize } from '../base/sizes.js';
import {
  type CensusEntry,
  findGrowth,
  type Groups,
  type GrowthEntry,
  groupByName,
  retainedByGroups,
  takeCensus,
} from './census.js';
import { CLOSURE, type DetailedTables, kindOf } from './details.js';
import { type DominatorTree, findDominators } from './dominators.js';
import { findReach, type Reach } from './reach.js';
import { discountReservations } from './reservations.js';
import { type GraphTables, type NodeId, ROOT, sourceOf } from './tables.js';

export interface GraphSummary {
  readonly nodes: number;
  readonly edges: number;
  /** Those that the root reaches along edges that are not weak. */
  readonly reachableNodes: number;
  readonly reachableBytes: number;
}

export interface GraphNode {
  /** The node's id in its file, or its ref in a forkmark heap. */
  readonly id: NodeId;
  /** Its class or shape, as in the census. */
  readonly name: string;
  /** A function's own name, a string's text, or what V8 calls one of its internal objects. */
  readonly label?: string;
  readonly bytes: number;
}

export interface RetainingStep extends GraphNode {
  /** The field or index by which the step before, or the root, holds this node. */
  readonly edge: string;
}

export interface Retainer extends GraphNode {
  /** What would be freed along with this node, itself included. */
  readonly retainedBytes: number;
}

/** A census name (for the nearest such node to the root), a ref, a numeric id, or a node. */
export type NodeQuery = string | number | { readonly id: NodeId };

/** A heap at one instant. Get one from `readHeapGraph` or from a snapshot's `graph(heap)`. */
export class HeapGraph {
  /** @internal */
  readonly tables: DetailedTables;
  /** @internal */
  readonly reach: Reach;
  /** @internal The reachable nodes without a virtual root, nearer ones first. */
  readonly objects: Uint32Array;
  readonly #reservedBytes: number;
  #groups: Groups | undefined;
  #tree: DominatorTree | undefined;

  /** @internal */
  constructor(tables: GraphTables) {
    this.tables = tables;
    this.reach = findReach(tables);
    this.objects = this.reach.order.subarray(tables.virtualRoot ? 1 : 0);
    this.#reservedBytes = discountReservations(tables, this.objects);
  }

  summary(): GraphSummary {
    const { virtualRoot, nodeBytes, firstEdge, edgeTarget } = this.tables;
    const { objects } = this;
    let reachableBytes = 0;
    for (let index = 0; index < objects.length; index++) {
      reachableBytes += nodeBytes[objects[index]];
    }
    return {
      nodes: nodeBytes.length - (virtualRoot ? 1 : 0),
      edges: edgeTarget.length - (virtualRoot ? firstEdge[ROOT + 1] : 0),
      reachableNodes: objects.length,
      reachableBytes,
    };
  }

  /** Reasons to doubt that the figures describe the whole heap. */
  get warnings(): string[] {
    const { nodes, reachableNodes } = this.summary();
    const warnings: string[] = [];
    if (reachableNodes * 2 < nodes) {
      warnings.push(
        `Most of this graph is unreachable from its root: ${nodes - reachableNodes} of ${nodes} ` +
          'nodes. They are garbage, or the writer left out roots or edges. The census, retaining ' +
          'paths and retained sizes cover only the rest.',
      );
    }
    if (this.#reservedBytes > 0) {
      warnings.push(
        `The figures leave out ${formatSize(this.#reservedBytes)} of addresses that forkmark heaps ` +
          'had reserved. A file from snapshot.writeHeapSnapshot() shows how much of that was used.',
      );
    }
    return warnings;
  }

  /** What is reachable, by class or shape, with the most bytes first. */
  census(): CensusEntry[] {
    return takeCensus(this.tables, this.#grouped(), this.#dominators());
  }

  /** The classes, shapes and functions whose count or bytes changed, with the most bytes added first. */
  growthSince(earlier: HeapGraph): GrowthEntry[] {
    if (!(earlier instanceof HeapGraph)) {
      throw new InvalidArgumentError(`growthSince takes a HeapGraph, not ${describe(earlier)}.`);
    }
    return findGrowth(earlier.#groupedWithFunctions(), this.#groupedWithFunctions());
  }

  /** A shortest chain from the root to a node, which is its last step, if one is reachable. */
  retainingPath(query: NodeQuery): RetainingStep[] | undefined {
    const node = this.#find(query);
    return node === undefined ? undefined : this.pathTo(node);
  }

  /** What would be freed along with a node, itself included, if it is reachable. */
  retainedBytes(query: NodeQuery): number | undefined {
    const node = this.#find(query);
    return node === undefined ? undefined : this.#retainedBy(node);
  }

  /** The nodes that retain the most, of any name or of one. `limit` is 10 unless given. */
  largest(options: { name?: string; limit?: number } = {}): Retainer[] {
    checkOptionNames('largest', options, ['name', 'limit']);
    const { name, limit = 10 } = options;
    if (!(limit >= 1 && Math.floor(limit) === limit)) {
      throw new InvalidArgumentError(`limit must be a positive integer, not ${describe(limit)}.`);
    }
    const nodes = name === undefined ? this.reach.order.subarray(1) : this.nodesNamed(name);
    const sizes = new Float64Array(nodes.length).map((_, index) => this.#retainedBy(nodes[index]));
    const least = sizes.sort()[Math.max(0, sizes.length - limit)];
    const above = nodes.filter((node) => this.#retainedBy(node) > least);
    const tied: number[] = [];
    for (let index = 0; index < nodes.length && above.length + tied.length < limit; index++) {
      if (this.#retainedBy(nodes[index]) === least) tied.push(nodes[index]);
    }
    return [...above, ...tied]
      .map((node) => ({ ...this.#describe(node), retainedBytes: this.#retainedBy(node) }))
      .sort((a, b) => b.retainedBytes - a.retainedBytes);
  }

  /** @internal The reachable nodes counted under `name`, nearer ones first. */
  nodesNamed(name: string): Uint32Array {
    if (name.startsWith(`${CLOSURE} `)) {
      return this.objects.filter((node) => kindOf(this.tables, node) === name);
    }
    const { tallies, groupOf } = this.#grouped();
    const group = tallies.findIndex((tally) => tally.name === name);
    return this.objects.filter((node) => groupOf[node] === group);
  }

  /** @internal */
  retainedByGroups(groupOf: Uint32Array, groupCount: number): Float64Array {
    return retainedByGroups(this.tables, groupOf, groupCount, this.#dominators());
  }

  /** @internal The node must be reachable. */
  pathTo(node: number): RetainingStep[] {
    const steps: RetainingStep[] = [];
    for (let step = node; step !== ROOT; ) {
      const edge = this.reach.parentEdge[step];
      const from = sourceOf(this.tables, edge);
      steps.push({ edge: this.tables.edgeNameOf(edge, from), ...this.#describe(step) });
      step = from;
    }
    return steps.reverse();
  }

  #find(query: NodeQuery): number | undefined {
    if (typeof query === 'string') return this.nodesNamed(query)[0];
    const id = typeof query === 'number' ? query : query?.id;
    if (id === undefined) {
      throw new InvalidArgumentError(`Expected a name, an id or a node, not ${describe(query)}.`);
    }
    return this.objects.find((node) => this.tables.idOf(node) === id);
  }

  #describe(node: number): GraphNode {
    const { tables } = this;
    const label = tables.labelOf?.(node);
    return {
      id: tables.idOf(node),
      name: tables.nameOf(node),
      ...(label ? { label } : {}),
      bytes: tables.nodeBytes[node],
    };
  }

  #retainedBy(node: number): number {
    const { retainedBytes, rankOf } = this.#dominators();
    return retainedBytes[rankOf[node]];
  }

  #grouped(): Groups {
    this.#groups ??= groupByName(this.tables, this.objects, (node) => this.tables.nameOf(node));
    return this.#groups;
  }

  #groupedWithFunctions(): Groups {
    const { tables } = this;
    return groupByName(tables, this.objects, (node) => {
      const name = tables.nameOf(node);
      return name === CLOSURE ? kindOf(tables, node) : name;
    });
  }

  #dominators(): DominatorTree {
    this.#tree ??= findDominators(this.tables, this.reach);
    return this.#tree;
  }
}
