// The tree workload as arithmetic: what its two versions share, and its checksum without a heap.
//
// Positions are numbered as in a binary heap: the root is 1, and p has children 2p and 2p + 1.
// With S slots, positions 1 to S - 1 are the trunk, and S to 2S - 1 each hold a 31-node subtree.
// A node that holds v gives its children 2v and 2v + 1. The first tree therefore holds positions.
import type { Random } from '../../base/random.js';
import type { WorkloadInput } from './workload.js';

export const NODE_BYTES = 32;
export const SUBTREE_LEVELS = 5;
const NODES_PER_SLOT = 2 ** SUBTREE_LEVELS;

export const slotCount = (liveBytes: number): number =>
  Math.max(2, Math.floor(liveBytes / NODE_BYTES / NODES_PER_SLOT));

/** The nodes are at the positions from 1 to this count. */
export const nodeCount = (slots: number): number => slots * NODES_PER_SLOT - 1;

export const pickSlot = (random: Random, slots: number): number => slots + random.int(slots);

/** The value at the top of an operation's subtree. Those below it stay small integers for V8. */
export const nextStamp = (stamp: number): number => (stamp + 1) & 0x1ffffff;

/** Folds in one node's value. Nodes are visited parent first, left before right. */
export const mix = (hash: number, value: number): number =>
  Math.imul((hash << 5) | (hash >>> 27), 0x2c1b3c6d) ^ value;

/** `mask` has the bits of a value that a node keeps. */
export function expectedChecksum(input: WorkloadInput & { operations: number }, mask = -1): number {
  function mixSubtree(hash: number, levels: number, value: number): number {
    const own = mix(hash, value & mask);
    if (levels === 1) return own;
    return mixSubtree(mixSubtree(own, levels - 1, 2 * value), levels - 1, 2 * value + 1);
  }
  const slots = slotCount(input.liveBytes);
  const stamps = new Int32Array(slots).map((_, index) => slots + index);
  for (let done = 0, stamp = 0; done < input.operations; done++) {
    stamp = nextStamp(stamp);
    stamps[pickSlot(input.random, slots) - slots] = stamp;
  }
  const visit = (hash: number, position: number): number =>
    position >= slots
      ? mixSubtree(hash, SUBTREE_LEVELS, stamps[position - slots])
      : visit(visit(mix(hash, position & mask), 2 * position), 2 * position + 1);
  return visit(0, 1) >>> 0;
}
