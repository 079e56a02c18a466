// The headline workload: a complete binary tree of 32-byte nodes. An operation builds 31 nodes and
// puts them in place of a uniformly random subtree of that size.
import { NULL, type Ref } from '../../base/ref.js';
import type { Heap } from '../../heap.js';
import { inOrder, shuffled, type TreeLayout } from './tree-layout.js';
import {
  expectedChecksum,
  mix,
  nextStamp,
  nodeCount,
  pickSlot,
  SUBTREE_LEVELS,
  slotCount,
} from './tree-model.js';
import { ATOM_MASK, mixedNodes, refNodes, type TreeNodes } from './tree-nodes.js';
import { defineWorkload, type WorkloadInput, type WorkloadRun } from './workload.js';

function onHeap(
  heap: Heap,
  input: WorkloadInput,
  layout: TreeLayout,
  nodes: TreeNodes,
): WorkloadRun {
  const { random } = input;
  const slots = slotCount(input.liveBytes);
  const { Node, left, right, value } = nodes;
  const top = layout<Ref>(
    {
      create(position) {
        const node = Node.alloc();
        value.set(node, position);
        return node;
      },
      link(parent, first, second) {
        left.set(parent, first);
        right.set(parent, second);
      },
      list: (length) => new Int32Array(length) as unknown as Ref[],
    },
    nodeCount(slots),
  );
  heap.root(top);

  function build(levels: number, data: number): Ref {
    const node = Node.alloc();
    value.set(node, data);
    if (levels > 1) {
      left.set(node, build(levels - 1, 2 * data));
      right.set(node, build(levels - 1, 2 * data + 1));
    }
    return node;
  }

  const sum = (hash: number, node: Ref): number =>
    node === NULL ? hash : sum(sum(mix(hash, value.get(node)), left.get(node)), right.get(node));

  let stamp = 0;
  return {
    operation() {
      const slot = pickSlot(random, slots);
      let parent = top;
      for (let bit = 30 - Math.clz32(slot); bit > 0; bit--) {
        parent = (slot >> bit) & 1 ? right.get(parent) : left.get(parent);
      }
      stamp = nextStamp(stamp);
      const subtree = build(SUBTREE_LEVELS, stamp);
      if (slot & 1) right.set(parent, subtree);
      else left.set(parent, subtree);
    },
    checksum: () => sum(0, top) >>> 0,
  };
}

class PlainNode {
  left: PlainNode | null = null;
  right: PlainNode | null = null;
  constructor(readonly value: number) {}
}

function onV8(input: WorkloadInput, layout: TreeLayout): WorkloadRun {
  const { random } = input;
  const slots = slotCount(input.liveBytes);
  const top = layout<PlainNode>(
    {
      create: (position) => new PlainNode(position),
      link(parent, first, second) {
        parent.left = first;
        parent.right = second;
      },
      list: (length) => new Array(length),
    },
    nodeCount(slots),
  );

  function build(levels: number, data: number): PlainNode {
    const node = new PlainNode(data);
    if (levels > 1) {
      node.left = build(levels - 1, 2 * data);
      node.right = build(levels - 1, 2 * data + 1);
    }
    return node;
  }

  const sum = (hash: number, node: PlainNode | null): number =>
    node === null ? hash : sum(sum(mix(hash, node.value), node.left), node.right);

  let stamp = 0;
  return {
    operation() {
      const slot = pickSlot(random, slots);
      let parent = top;
      for (let bit = 30 - Math.clz32(slot); bit > 0; bit--) {
        parent = ((slot >> bit) & 1 ? parent.right : parent.left) as PlainNode;
      }
      stamp = nextStamp(stamp);
      const subtree = build(SUBTREE_LEVELS, stamp);
      if (slot & 1) parent.right = subtree;
      else parent.left = subtree;
    },
    checksum: () => sum(0, top) >>> 0,
  };
}

const laidOut = (name: string, layout: TreeLayout) =>
  defineWorkload({
    name,
    setup: (input) => onHeap(input.heap, input, layout, mixedNodes(input.heap)),
    setupV8: (input) => onV8(input, layout),
    expectedChecksum,
  });

export const tree = laidOut('tree', inOrder);
export const shuffledTree = laidOut('tree-shuffled', shuffled);

export const refTree = defineWorkload({
  name: 'tree-refs',
  setup: (input) => onHeap(input.heap, input, inOrder, refNodes(input.heap)),
  expectedChecksum: (input) => expectedChecksum(input, ATOM_MASK),
});
