// The containers that grew between two graphs: arrays, Maps, Sets, objects used as dictionaries,
// and linked lists. Those with one path pattern count as one, so a wrong twin among them cancels.
import { type Contents, commonestEntry, contentsOf } from './contents.js';
import { kindOf } from './details.js';
import type { HeapGraph, RetainingStep } from './heap-graph.js';
import { internalStepsTo } from './internal-steps.js';
import { Lists } from './lists.js';
import { PathPatterns } from './path-patterns.js';
import { NONE, ROOT } from './tables.js';
import { findTwins } from './twins.js';

export interface GrownContainer {
  readonly name: string;
  /** How many containers are held in this way and changed. The figures are their sums. */
  readonly containers: number;
  /** Entries in the later graph. */
  readonly count: number;
  readonly addedCount: number;
  readonly retainedBytes: number;
  readonly addedRetainedBytes: number;
  /** To the one that grew most. */
  readonly path: RetainingStep[];
  /** How many steps at the start of `path` lie inside V8 or Node. */
  readonly internalSteps: number;
}

/** Ordinary objects gain fewer fields than this as they are used, and new ones have few. */
const MANY = 8;
const MANY_BYTES = 4096;
const NOTHING: Contents = { slots: 0, fields: 0, storeBytes: 0 };

interface Change {
  readonly node: number;
  /** What it was in the earlier graph, or `NONE`. */
  readonly twin: number;
  readonly count: number;
  readonly addedCount: number;
  readonly addedStoreBytes: number;
}

class Side {
  readonly patterns: PathPatterns;
  readonly lists: Lists;

  constructor(readonly graph: HeapGraph) {
    this.patterns = new PathPatterns(graph.tables, graph.reach);
    this.lists = new Lists(graph, this.patterns);
  }

  /** What each row's containers retain. The head of a list stands for all of it. */
  retainedBytes(rows: readonly (readonly number[])[]): Float64Array {
    const { headOf } = this.lists;
    const rowOf = new Uint32Array(headOf.length).fill(NONE);
    for (const [row, nodes] of rows.entries()) {
      for (const node of nodes) if (node !== NONE) rowOf[node] = row;
    }
    for (const [link, head] of headOf.entries()) {
      if (head !== NONE && rowOf[link] === NONE) rowOf[link] = rowOf[head];
    }
    return this.graph.retainedByGroups(rowOf, rows.length);
  }
}

/** A module or a prototype has many fields too, but each holds a function of another name. */
function isDictionary({ graph }: Side, node: number): boolean {
  const { count, total } = commonestEntry(graph.tables, node);
  return 4 * count > total;
}

function changeOf(then: Side, twin: number, now: Side, node: number): Change | undefined {
  const was = twin === NONE ? NOTHING : contentsOf(then.graph.tables, twin);
  const is = contentsOf(now.graph.tables, node);
  const counted = [[was.slots, is.slots]];
  if (Math.abs(is.fields - was.fields) >= MANY && isDictionary(now, node))
    counted.push([was.fields, is.fields]);
  const links = [twin === NONE ? 0 : then.lists.lengthOf[twin], now.lists.lengthOf[node]];
  // The earlier head of a list may now be any of its links, and the list is counted at its head.
  const isLink = links[1] === 0 && now.lists.headOf[node] !== NONE;
  if (!isLink && Math.abs(links[1] - links[0]) >= MANY) counted.push(links);
  const count = counted.reduce((sum, [, after]) => sum + after, 0);
  const addedCount = counted.reduce((sum, [before, after]) => sum + after - before, 0);
  const addedStoreBytes = is.storeBytes - was.storeBytes;
  const least = was === NOTHING ? MANY : 1;
  if (Math.abs(addedCount) < least && Math.abs(addedStoreBytes) < MANY_BYTES) return undefined;
  return { node, twin, count, addedCount, addedStoreBytes };
}

function changesByPattern(then: Side, now: Side, twinOf: Uint32Array): Change[][] {
  const { parentOf, patternOf, headOf } = now.patterns;
  const rows = new Map<number, Change[]>();
  // What is new below such a node is part of that node's growth, and gets no row of its own.
  const explains = new Uint8Array(twinOf.length);
  const twinOfList = now.lists.twinsIn(then.lists, twinOf);
  for (const node of now.graph.objects) {
    const twin = twinOfList.get(node) ?? twinOf[node];
    if (twin === NONE && (explains[parentOf[node]] || headOf[node] !== NONE)) {
      explains[node] = 1;
      continue;
    }
    const change = changeOf(then, twin, now, node);
    if (change === undefined) continue;
    if (change.addedCount >= MANY && node !== ROOT) explains[node] = 1;
    const row = rows.get(patternOf[node]) ?? [];
    row.push(change);
    rows.set(patternOf[node], row);
  }
  return [...rows.values()];
}

const sumOf = (row: readonly Change[], figure: keyof Change): number =>
  row.reduce((sum, change) => sum + change[figure], 0);

function hasGrown(row: readonly Change[]): boolean {
  const addedCount = sumOf(row, 'addedCount');
  return addedCount > 0 || (addedCount === 0 && sumOf(row, 'addedStoreBytes') >= MANY_BYTES);
}

/** How many grew, and the `limit` that added the most retained bytes. */
export function grownContainers(
  earlier: HeapGraph,
  later: HeapGraph,
  limit: number,
): { containerCount: number; containers: GrownContainer[] } {
  const [then, now] = [new Side(earlier), new Side(later)];
  const twinOf = findTwins(earlier.tables, later.tables);
  const rows = changesByPattern(then, now, twinOf).filter(hasGrown);
  const before = then.retainedBytes(rows.map((row) => row.map(({ twin }) => twin)));
  const after = now.retainedBytes(rows.map((row) => row.map(({ node }) => node)));
  const containers = rows
    .map((row, i) => ({ row, retainedBytes: after[i], addedRetainedBytes: after[i] - before[i] }))
    .sort((a, b) => b.addedRetainedBytes - a.addedRetainedBytes)
    .slice(0, limit)
    .map(({ row, ...sizes }) => {
      const { node } = row.reduce((most, next) =>
        next.addedCount > most.addedCount ? next : most,
      );
      return {
        name: kindOf(later.tables, node),
        containers: row.length,
        count: sumOf(row, 'count'),
        addedCount: sumOf(row, 'addedCount'),
        ...sizes,
        path: later.pathTo(node),
        internalSteps: internalStepsTo(later, node),
      };
    });
  return { containerCount: rows.length, containers };
}
