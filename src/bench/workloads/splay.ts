// Octane's Splay. Each node of a splay tree carries a payload: a binary tree whose leaves hold ten
// numbers and a line of text. A change inserts a random key and removes the next smaller one, so
// old objects keep dying and the tree's edges keep changing.
import type { Ref } from '../../base/ref.js';
import type { Heap } from '../../heap.js';
import { mix, mixBytes } from './checksum.js';
import { heapLinks, plainLinks } from './links.js';
import { type KeyedLinks, SplayTree } from './splay-tree.js';
import { defineWorkload, type WorkloadInput, type WorkloadRun } from './workload.js';

const PUBLISHED_NODES = 8000;
const PUBLISHED_DEPTH = 5;
const KEY_DIGITS = 9;
const KEYS = 10 ** KEY_DIGITS;
const BEFORE_KEY = 'String for key ';
const AFTER_KEY = ' in leaf node';

/** A node takes 32 bytes, a branch 16, and a leaf 16 with 48 each for its numbers and its text. */
const nodeBytes = (depth: number): number => 32 + (2 ** depth - 1) * 16 + 2 ** depth * 112;

type Input = WorkloadInput<'changes' | 'depth'>;

interface Host<Node> extends KeyedLinks<Node> {
  create(key: number): Node;
  mixPayload(hash: number, node: Node): number;
  /** Called after each change, with the tree's top. */
  settle(top: Node): void;
}

function run<Node>({ liveBytes, random, parameters }: Input, host: Host<Node>): WorkloadRun {
  const tree = new SplayTree(host);
  function insertNew(): void {
    let key = random.int(KEYS);
    while (tree.has(key)) key = random.int(KEYS);
    tree.insert(host.create(key));
  }

  const nodes = Math.max(1, Math.floor(liveBytes / nodeBytes(parameters.depth)));
  for (let i = 0; i < nodes; i++) insertNew();
  host.settle(tree.top);
  return {
    operation() {
      for (let i = 0; i < parameters.changes; i++) {
        insertNew();
        tree.remove(tree.keyBelowTop());
        host.settle(tree.top);
      }
    },
    checksum() {
      let hash = 0;
      tree.forEach((node) => {
        hash = host.mixPayload(mix(hash, host.key(node)), node);
      });
      return hash >>> 0;
    },
  };
}

function onHeap(heap: Heap, depth: number): Host<Ref> {
  const Node = heap.shape('SplayNode', { left: 'ref', right: 'ref', payload: 'ref', key: 'f64' });
  const Branch = heap.shape('SplayBranch', { left: 'ref', right: 'ref' });
  const Leaf = heap.shape('SplayLeaf', { numbers: 'ref', text: 'ref' });
  const { key, payload } = Node.fields;
  const { left, right } = Branch.fields;
  const { numbers, text } = Leaf.fields;
  const { bytes } = heap;
  const root = heap.root();
  const tenNumbers = new Uint8Array(Int32Array.of(0, 1, 2, 3, 4, 5, 6, 7, 8, 9).buffer);
  // Digits are written in place, because building a string would allocate on V8's heap.
  const line = Buffer.from(BEFORE_KEY + '0'.repeat(KEY_DIGITS) + AFTER_KEY);

  function build(levels: number): Ref {
    if (levels === 0) {
      const leaf = Leaf.alloc();
      numbers.set(leaf, bytes.from(tenNumbers));
      text.set(leaf, bytes.from(line));
      return leaf;
    }
    const branch = Branch.alloc();
    left.set(branch, build(levels - 1));
    right.set(branch, build(levels - 1));
    return branch;
  }

  function sum(hash: number, part: Ref): number {
    if (!Leaf.is(part)) return sum(sum(hash, left.get(part)), right.get(part));
    const values = new Int32Array(Uint8Array.from(bytes.copy(numbers.get(part))).buffer);
    return mixBytes(values.reduce(mix, hash), bytes.copy(text.get(part)));
  }

  return {
    ...heapLinks(Node.fields),
    key: (node) => key.get(node),
    create(newKey) {
      for (let i = KEY_DIGITS - 1, rest = newKey; i >= 0; i--, rest = (rest / 10) | 0) {
        line[BEFORE_KEY.length + i] = 0x30 + (rest % 10);
      }
      const node = Node.alloc();
      key.set(node, newKey);
      payload.set(node, build(depth));
      return node;
    },
    mixPayload: (hash, node) => sum(hash, payload.get(node)),
    settle(top) {
      root.ref = top;
      heap.safepoint();
    },
  };
}

type Payload = { left: Payload; right: Payload } | { numbers: number[]; text: string };

interface PlainNode {
  left: PlainNode;
  right: PlainNode;
  readonly key: number;
  readonly payload: Payload;
}

function onV8(depth: number): Host<PlainNode> {
  const links = plainLinks<PlainNode>();
  const build = (levels: number, digits: string): Payload =>
    levels === 0
      ? { numbers: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], text: BEFORE_KEY + digits + AFTER_KEY }
      : { left: build(levels - 1, digits), right: build(levels - 1, digits) };
  const sum = (hash: number, part: Payload): number =>
    'text' in part
      ? mixBytes(part.numbers.reduce(mix, hash), Buffer.from(part.text))
      : sum(sum(hash, part.left), part.right);

  return {
    ...links,
    key: (node) => node.key,
    create(key) {
      const payload = build(depth, String(key).padStart(KEY_DIGITS, '0'));
      return { left: links.none, right: links.none, key, payload };
    },
    mixPayload: (hash, node) => sum(hash, node.payload),
    settle() {},
  };
}

export const splay = defineWorkload({
  name: 'splay',
  defaultLive: PUBLISHED_NODES * nodeBytes(PUBLISHED_DEPTH),
  parameters: {
    changes: { default: 80, min: 1, max: 100_000, integer: true, unit: 'changes per operation' },
    depth: { default: PUBLISHED_DEPTH, min: 0, max: 10, integer: true, unit: 'levels of payload' },
  },
  setup: (input) => run(input, onHeap(input.heap, input.parameters.depth)),
  setupV8: (input) => run(input, onV8(input.parameters.depth)),
});
