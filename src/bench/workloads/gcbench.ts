// GCBench, by Ellis, Kovac and Boehm. Setup builds and drops a stretch tree, then keeps a
// long-lived tree and an array of doubles. The run builds and drops trees of each even depth, top
// down and then bottom up, with the same number of nodes for each depth, and starts over.
import { NULL, type Ref } from '../../base/ref.js';
import { MiB } from '../../base/sizes.js';
import type { Heap } from '../../heap.js';
import { mix, mixBytes } from './checksum.js';
import { BUILDER_SLOTS, type Forest, TreeBuilder, treeNodes } from './gcbench-builder.js';
import { heapLinks, plainLinks } from './links.js';
import { defineWorkload, type WorkloadRun } from './workload.js';

/** The size of the published stretch tree, in nodes of 16 bytes. */
const PUBLISHED_BYTES = 8 * MiB;
const MIN_DEPTH = 4;
const STEPS_PER_OPERATION = 32;
const LONG_LIVED_SLOT = BUILDER_SLOTS;

interface Host<Node> {
  readonly forest: Forest<Node>;
  safepoint(): void;
  /** Keeps these bytes for good, and returns how to read them back. */
  keep(bytes: Uint8Array): () => Uint8Array;
}

export function gcbenchSizes(liveBytes: number) {
  const scale = liveBytes / PUBLISHED_BYTES;
  const maxDepth = Math.max(MIN_DEPTH, 16 + Math.floor(Math.log2(scale)));
  return { stretchDepth: maxDepth + 2, maxDepth, arrayLength: Math.floor(500_000 * scale) };
}

function reciprocals(length: number): Uint8Array {
  const array = new Float64Array(length);
  for (let i = 0; i < length / 2; i++) array[i] = 1 / i;
  return new Uint8Array(array.buffer);
}

/** Returns a function that begins the next short-lived tree. */
function schedule<Node>(builder: TreeBuilder<Node>, stretchDepth: number, maxDepth: number) {
  let depth = maxDepth;
  let treesEachWay = 0;
  let treesLeft = 0;
  return () => {
    if (treesLeft === 0) {
      depth = depth + 2 > maxDepth ? MIN_DEPTH : depth + 2;
      treesEachWay = Math.floor((2 * treeNodes(stretchDepth)) / treeNodes(depth));
      treesLeft = 2 * treesEachWay;
    }
    builder.begin(depth, treesLeft-- > treesEachWay);
  };
}

function run<Node>(liveBytes: number, { forest, safepoint, keep }: Host<Node>): WorkloadRun {
  const { stretchDepth, maxDepth, arrayLength } = gcbenchSizes(liveBytes);
  const builder = new TreeBuilder(forest);
  function buildWhole(depth: number, topDown: boolean): Node {
    builder.begin(depth, topDown);
    for (let steps = 1; !builder.step(); steps++) {
      if (steps % STEPS_PER_OPERATION === 0) safepoint();
    }
    return forest.held(0);
  }

  buildWhole(stretchDepth, false);
  forest.hold(LONG_LIVED_SLOT, buildWhole(maxDepth, true));
  const readArray = keep(reciprocals(arrayLength));
  const beginNext = schedule(builder, stretchDepth, maxDepth);
  beginNext();

  const sum = (hash: number, node: Node): number =>
    node === forest.none
      ? hash
      : sum(sum(mix(hash, forest.value(node)), forest.left(node)), forest.right(node));

  return {
    operation() {
      for (let i = 0; i < STEPS_PER_OPERATION; i++) if (builder.step()) beginNext();
    },
    checksum() {
      let hash = mixBytes(0, readArray());
      for (let slot = 0; slot <= LONG_LIVED_SLOT; slot++) hash = sum(hash, forest.held(slot));
      return hash >>> 0;
    },
  };
}

function onHeap(heap: Heap): Host<Ref> {
  const Node = heap.shape('GCBenchNode', { left: 'ref', right: 'ref', i: 'i32', j: 'i32' });
  const { left, right, i } = Node.fields;
  const { stack } = heap;
  const base = stack.height;
  for (let slot = 0; slot <= LONG_LIVED_SLOT; slot++) stack.push(NULL);
  return {
    forest: {
      ...heapLinks(Node.fields),
      create(first, second, value) {
        const node = Node.alloc();
        left.set(node, first);
        right.set(node, second);
        i.set(node, value);
        return node;
      },
      value: (node) => i.get(node),
      held: (slot) => stack.get(base + slot),
      hold: (slot, node) => stack.set(base + slot, node),
    },
    safepoint: () => heap.safepoint(),
    keep(bytes) {
      // The array is too large for the reserve, so the stretch tree has to be gone first.
      if (heap.descriptor.marks !== 'never') heap.collectSync();
      const array = heap.root(heap.bytes.from(bytes));
      return () => heap.bytes.copy(array.ref);
    },
  };
}

class PlainNode {
  j = 0;
  constructor(
    public left: PlainNode,
    public right: PlainNode,
    readonly i: number,
  ) {}
}

function onV8(): Host<PlainNode> {
  const links = plainLinks<PlainNode>();
  const slots = Array.from({ length: LONG_LIVED_SLOT + 1 }, () => links.none);
  return {
    forest: {
      ...links,
      create: (left, right, value) => new PlainNode(left, right, value),
      value: (node) => node.i,
      held: (slot) => slots[slot],
      hold(slot, node) {
        slots[slot] = node;
      },
    },
    safepoint() {},
    keep: (bytes) => () => bytes,
  };
}

export const gcbench = defineWorkload({
  name: 'gcbench',
  defaultLive: PUBLISHED_BYTES,
  // One pass: seven depths, each built both ways, each time to twice the stretch tree's 2^19 nodes.
  defaultOperations: (7 * 2 * 2 * 2 ** 19) / (2 * STEPS_PER_OPERATION),
  setup: ({ heap, liveBytes }) => run(liveBytes, onHeap(heap)),
  setupV8: ({ liveBytes }) => run(liveBytes, onV8()),
});
