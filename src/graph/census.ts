import type { DominatorTree } from './dominators.js';
import { Numbering } from './numbering.js';
import { type GraphTables, NONE } from './tables.js';

/** The reachable objects of one class or shape. */
export interface CensusEntry {
  readonly name: string;
  readonly count: number;
  /** Their own sizes. */
  readonly bytes: number;
  /** All that any one of them dominates, themselves included, with no byte counted twice. */
  readonly retainedBytes: number;
}

/** How the reachable objects of one class or shape changed between two graphs. */
export interface GrowthEntry {
  readonly name: string;
  /** In the later graph. */
  readonly count: number;
  readonly bytes: number;
  /** Later minus earlier. */
  readonly addedCount: number;
  readonly addedBytes: number;
}

type Tally = Omit<CensusEntry, 'retainedBytes'>;

export interface Groups {
  readonly tallies: readonly Tally[];
  /** For each reachable node, its index in `tallies`. */
  readonly groupOf: Uint32Array;
}

const byName = (a: { name: string }, b: { name: string }): number => (a.name < b.name ? -1 : 1);

export function groupByName(
  tables: GraphTables,
  nodes: Uint32Array,
  nameOf: (node: number) => string,
): Groups {
  const names = new Numbering<string>();
  const tallies: { name: string; count: number; bytes: number }[] = [];
  const groupOf = new Uint32Array(tables.nodeBytes.length);
  for (let index = 0; index < nodes.length; index++) {
    const node = nodes[index];
    const name = nameOf(node);
    const group = names.numberOf(name);
    if (group === tallies.length) tallies.push({ name, count: 0, bytes: 0 });
    tallies[group].count++;
    tallies[group].bytes += tables.nodeBytes[node];
    groupOf[node] = group;
  }
  return { tallies, groupOf };
}

/** Each rank's position in a preorder walk of the dominator tree, and the size of its subtree. */
function layOut({ dominator }: DominatorTree): { rankAt: Uint32Array; subtreeSize: Uint32Array } {
  const subtreeSize = new Uint32Array(dominator.length).fill(1);
  for (let rank = dominator.length - 1; rank > 0; rank--) {
    subtreeSize[dominator[rank]] += subtreeSize[rank];
  }
  const rankAt = new Uint32Array(dominator.length);
  const nextChildPosition = new Uint32Array(dominator.length).fill(1, 0, 1);
  for (let rank = 1; rank < dominator.length; rank++) {
    const position = nextChildPosition[dominator[rank]];
    nextChildPosition[dominator[rank]] += subtreeSize[rank];
    nextChildPosition[rank] = position + 1;
    rankAt[position] = rank;
  }
  return { rankAt, subtreeSize };
}

/** All that any one node of each group dominates. A node's group may be `NONE`. */
export function retainedByGroups(
  { virtualRoot }: GraphTables,
  groupOf: Uint32Array,
  groupCount: number,
  tree: DominatorTree,
): Float64Array {
  const { rankAt, subtreeSize } = layOut(tree);
  const retainedBytes = new Float64Array(groupCount);
  // A node under another of its group is already part of that one's retained bytes.
  const countedUpTo = new Uint32Array(groupCount);
  for (let position = virtualRoot ? 1 : 0; position < rankAt.length; position++) {
    const rank = rankAt[position];
    const group = groupOf[tree.nodeAt[rank]];
    if (group === NONE || position < countedUpTo[group]) continue;
    countedUpTo[group] = position + subtreeSize[rank];
    retainedBytes[group] += tree.retainedBytes[rank];
  }
  return retainedBytes;
}

export function takeCensus(
  tables: GraphTables,
  { tallies, groupOf }: Groups,
  tree: DominatorTree,
): CensusEntry[] {
  const retainedBytes = retainedByGroups(tables, groupOf, tallies.length, tree);
  return tallies
    .map((tally, group) => ({ ...tally, retainedBytes: retainedBytes[group] }))
    .sort((a, b) => b.bytes - a.bytes || b.count - a.count || byName(a, b));
}

export function findGrowth(earlier: Groups, later: Groups): GrowthEntry[] {
  const names = new Numbering<string>();
  const entries = later.tallies.map((tally) => {
    names.numberOf(tally.name);
    return { ...tally, addedCount: tally.count, addedBytes: tally.bytes };
  });
  for (const { name, count, bytes } of earlier.tallies) {
    const index = names.numberOf(name);
    entries[index] ??= { name, count: 0, bytes: 0, addedCount: 0, addedBytes: 0 };
    entries[index].addedCount -= count;
    entries[index].addedBytes -= bytes;
  }
  return entries
    .filter((entry) => entry.addedCount !== 0 || entry.addedBytes !== 0)
    .sort((a, b) => b.addedBytes - a.addedBytes || b.addedCount - a.addedCount || byName(a, b));
}
